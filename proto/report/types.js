
// The table of types, which a click on a heading sorts and the search box filters.
function showTypes({types, omitted_types: omitted, snapshot}) {
  const FIRST_ROWS = 15;
  const columns = [
    {key: 'name', title: 'Type', className: 'code'},
    {key: 'module', title: 'Module', className: 'quiet'},
    {key: 'count', title: 'Count', format: formatCount},
    {key: 'count_delta', title: 'Count change', format: signed(formatCount), isChange: true},
    {key: 'bytes', title: 'Bytes', format: formatSize},
    {key: 'bytes_delta', title: 'Bytes change', format: signed(formatSize), isChange: true},
    {key: 'retained_bytes', title: 'Retained', format: formatSize},
  ].filter(({key}) => types.some(type => known(type[key])));
  const search = byId('type-search'), more = byId('type-more');
  let sortKey = 'bytes', direction = -1, shown = FIRST_ROWS;

  function cellOf(type, {key, className, format, isChange}) {
    const value = type[key];
    if (!format) return element('td', className, value);
    if (!known(value) || (isChange && !value)) return element('td');
    const cell = element('td', `number ${isChange ? (value > 0 ? 'grew' : 'shrank') : ''}`, format(value));
    cell.title = formatCount(value);
    return cell;
  }

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const rows = types.filter(type => `${type.name}\n${type.module ?? ''}`.toLowerCase().includes(wanted));
    rows.sort(({[sortKey]: a}, {[sortKey]: b}) => direction * (((a ?? '') > (b ?? '')) - ((a ?? '') < (b ?? ''))));
    byId('type-rows').replaceChildren(
      ...rows.slice(0, shown).map(type => element('tr', '', ...columns.map(column => cellOf(type, column)))));
    for (const {key, heading} of columns)
      heading.setAttribute('aria-sort', key !== sortKey ? 'none' : direction > 0 ? 'ascending' : 'descending');
    const bytes = rows.reduce((sum, type) => sum + type.bytes, 0);
    byId('type-summary').textContent =
      `${plural(rows.length, 'type')} with ${formatSize(bytes)}, ${formatShare(bytes, snapshot.bytes)} of the heap.` +
      (omitted ? ` Left out of this file: the smallest ${formatCount(omitted)}, which the CSV export has.` : '');
    more.hidden = rows.length <= shown;
  }

  for (const column of columns) {
    const button = element('button', '', column.title);
    column.heading = element('th', column.format ? 'number' : '', button);
    button.onclick = () => {
      direction = sortKey === column.key ? -direction : column.format ? -1 : 1;
      sortKey = column.key;
      draw();
    };
  }
  byId('type-head').append(element('tr', '', ...columns.map(column => column.heading)));
  search.oninput = draw;
  more.onclick = () => {
    shown *= 4;
    draw();
  };
  draw();
}
