
// The holder tree as a flame graph that hangs from its top. A click zooms to a holder.
function showHolders({holders, baseline: earlier, snapshot}) {
  const baseline = holders.some(holder => known(holder.retained_delta)) ? earlier : null;
  const ROW_HEIGHT = 24, NARROWEST = 0.002;
  const flame = byId('flame'), detail = byId('flame-detail');
  const heap = {name: 'The whole heap', kind: 'heap', retained_bytes: snapshot.bytes, count: snapshot.objects,
                retained_delta: baseline ? snapshot.bytes - baseline.bytes : null, children: []};
  for (const holder of holders) {
    holder.children = [];
    holder.above = known(holder.parent) ? holders[holder.parent] : heap;
    holder.above.children.push(holder);
  }

  // The more of a holder is new, the stronger its colour.
  function colourOf({kind, retained_bytes: size, retained_delta: delta}) {
    if (!baseline) return `var(--${kind === 'owned' || kind === 'shared' ? kind : 'steady'})`;
    const strength = delta ? Math.sqrt(Math.abs(delta) / Math.max(size, size - delta)) : 0;
    return `color-mix(in srgb, var(--${delta > 0 ? 'grew' : 'shrank'}) ${100 * strength}%, var(--steady))`;
  }

  const withoutNamespaces = name => name.replace(/\b(?:\w+\.)+(?=\w)/g, '');

  function labelOf({name, field, root}) {
    if (root && field) return name.includes('<') ? name : name.split('.').slice(-2).join('.');
    return (field ? `${field}: ` : '') + withoutNamespaces(name);
  }

  function describe(holder) {
    const facts = [`retains ${formatSize(holder.retained_bytes)}`,
                   `${formatShare(holder.retained_bytes, snapshot.bytes)} of the heap`];
    if (holder.count && holder.kind !== 'others') facts.push(plural(holder.count, 'object'));
    if (holder.retained_delta)
      facts.push(`${holder.delta_is_least ? 'at least ' : ''}${signed(formatSize)(holder.retained_delta)}`);
    if (holder.root) facts.push(`root: ${holder.root}`);
    else if (holder.field) facts.push(`field: ${holder.field}`);
    if (holder.shared_by?.length) facts.push(`shared by ${holder.shared_by.map(sharer => sharer.name).join(', ')}`);
    const type = holder.type && holder.type !== holder.name ? `: ${holder.type}` : '';
    detail.replaceChildren(element('b', 'code', holder.name + type), element('br'), facts.join(' · '));
  }

  function addBox(holder, depth, left, width, className) {
    const box = element('button', className, width > 0.02 ? labelOf(holder) : null);
    box.setAttribute('aria-label', `${holder.name}, ${formatSize(holder.retained_bytes)}`);
    Object.assign(box.style, {top: `${depth * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%`,
                              background: colourOf(holder)});
    box.onclick = () => zoomTo(holder).focus();
    box.onmouseenter = box.onfocus = () => describe(holder);
    return flame.appendChild(box);
  }

  // Returns the box of `top`.
  function zoomTo(top) {
    flame.replaceChildren();
    const ancestors = [];
    for (let holder = top.above; holder; holder = holder.above) ancestors.unshift(holder);
    ancestors.forEach((holder, depth) => addBox(holder, depth, 0, 1, 'above'));
    const widthOf = holder => holder.retained_bytes / (top.retained_bytes || 1);
    const queue = [{holder: top, depth: ancestors.length, left: 0}];
    for (let {holder, depth, left} of queue) {
      addBox(holder, depth, left, widthOf(holder));
      for (const child of holder.children) {
        if (widthOf(child) >= NARROWEST) queue.push({holder: child, depth: depth + 1, left});
        left += widthOf(child);
      }
    }
    flame.style.height = `${(queue.at(-1).depth + 1) * ROW_HEIGHT}px`;
    return flame.children[ancestors.length];
  }

  const legend = baseline
    ? [`Since ${formatTime(baseline.time)}:`, swatch('var(--grew)'), 'grew', swatch('var(--steady)'), 'steady',
       swatch('var(--shrank)'), 'shrank']
    : [swatch('var(--owned)'), 'owned', swatch('var(--shared)'), 'shared'];
  byId('flame-legend').append(...legend);
  detail.textContent = 'Width is retained memory: what would be freed with the holder. Click to zoom in or back out.';
  byId('holders').hidden = false;
  zoomTo(heap);
}
