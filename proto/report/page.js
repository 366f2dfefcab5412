
// Draws the page from the document (document.h).
function showOrigin({snapshot}) {
  document.title = `${snapshot.process}: heap report`;
  byId('title').textContent =
    `${snapshot.process}: ${formatSize(snapshot.bytes)} in ${plural(snapshot.objects, 'object')}`;
  byId('origin').textContent = [
    snapshot.id > 0 ? `Snapshot ${snapshot.id}` : snapshot.file, snapshot.label, formatTime(snapshot.time),
    snapshot.pid && `pid ${snapshot.pid}`, snapshot.runtime && `.NET ${snapshot.runtime}`,
    snapshot.host && `host ${snapshot.host}`,
  ].filter(Boolean).join(' · ');
  byId('incomplete').textContent = `Incomplete: ${snapshot.incomplete}.`;
  byId('incomplete').hidden = snapshot.complete;
}

function findingItem({holder, bytes_per_hour: rate, held_bytes: held, evidence, path, count, hint}, heapBytes) {
  return element('li', '',
    element('p', '', element('b', 'code', holder), rate ? element('b', 'grew', ` ${signed(formatSize)(rate)}/h`) : null,
      ` holds ${formatSize(held)}, ${formatShare(held, heapBytes)} of the heap${evidence ? `, and ${evidence}` : ''}.`),
    path ? element('p', 'code quiet', `${path.replaceAll(' -> ', ' → ')} (${formatCount(count)})`) : null,
    evidence && hint ? element('p', '', hint) : null);
}

function showVerdict({verdict}) {
  const headlines = {
    'leak': 'Managed memory is leaking',
    'native': 'The growth is native: no managed holder keeps growing, but the process does',
    'none': 'No leak in these snapshots',
    'too-few-snapshots': 'Too few snapshots to judge growth',
  };
  const shapes = {
    'slowing': 'still growing, but ever more slowly', 'step': 'grew in too few intervals to judge',
    'levelled': 'grew, then levelled off', 'sawtooth': 'rises and falls', 'start-up': 'grew at start-up',
  };
  const section = byId('verdict');
  const say = (className, ...parts) => section.append(element('p', className, ...parts));
  section.append(element('h2', '', verdict?.snapshots ? headlines[verdict.verdict] : 'No verdict'));
  if (!verdict?.snapshots) {
    say('', 'A verdict needs whole snapshots with their graphs.');
    return;
  }
  const {from, to, native, suspects, largest} = verdict;
  section.className = verdict.verdict;
  if (verdict.snapshots > 1)
    say('', `${plural(verdict.snapshots, 'snapshot')} over ${formatDuration(verdict.span_ms / 1000)}: ` +
            `managed heap ${formatSize(from.bytes)} → ${formatSize(to.bytes)}.`);
  if (known(verdict.seconds_to_limit))
    say('warning', `At this rate the ${formatSize(to.limit_bytes)} memory limit is reached about ` +
                   `${formatDuration(verdict.seconds_to_limit)} after the last snapshot.`);
  if (largest.length) say('', 'The most memory is here, which need not mean that it leaks:');
  section.append(element('ol', '', ...[...suspects, ...largest].map(finding => findingItem(finding, to.bytes))));
  if (verdict.all_suspects > suspects.length)
    say('quiet', `gcdump-cli leaks --all lists ${verdict.all_suspects - suspects.length} more.`);
  if (native)
    say('', `Memory outside the managed objects is ${formatSize(native.bytes)}, and ${native.evidence}. ${native.hint}`);
  if (verdict.to_watch) say('warning', verdict.to_watch);
  for (const {holder, shape, held_bytes: held} of verdict.set_apart)
    say('quiet', element('span', 'code', holder), ` (${formatSize(held)}): ${shapes[shape] ?? shape}.`);
}

function showHistory({series}) {
  const highest = Math.max(...series.map(point => Math.max(point.bytes, point.rss_bytes)));
  const lines = [
    {key: 'bytes', label: 'Managed heap', colour: '--heap', fillGraph: true},
    {key: 'rss_bytes', label: 'Resident', colour: '--resident'},
    {key: 'limit_bytes', label: 'Limit', colour: '--bad', strokePattern: Dygraph.DASHED_LINE, drawPoints: false},
  ].filter(({key}) => series.some(point => point[key] && point[key] <= 4 * highest));
  const colours = () => {
    const value = name => getComputedStyle(document.body).getPropertyValue(name).trim();
    return {colors: lines.map(line => value(line.colour)), gridLineColor: value('--rule'),
            axisLineColor: value('--rule')};
  };
  const showValues = point => byId('chart-legend').replaceChildren(
    element('span', 'quiet', formatTime(point.time_ms)),
    ...lines.filter(({key}) => point[key]).flatMap(
      ({key, label, colour}) => [swatch(`var(${colour})`), `${label} ${formatSize(point[key])}`]));

  byId('history').hidden = false;
  const chart = new Dygraph(byId('chart'), series.map(point => [new Date(point.time_ms), ...lines.map(({key}) => point[key])]), {
    labels: ['Time', ...lines.map(line => line.label)],
    series: Object.fromEntries(lines.map(({key, label, colour, ...options}) => [label, options])),
    labelsUTC: true, legend: 'never', includeZero: true, strokeWidth: 2, drawPoints: series.length <= 60, pointSize: 3,
    xRangePad: 8,
    axes: {y: {labelsKMG2: true, axisLabelWidth: 70, axisLabelFormatter: formatSize}, x: {pixelsPerLabel: 110}},
    highlightCallback: (event, time, points, row) => showValues(series[row]),
    unhighlightCallback: () => showValues(series.at(-1)),
    ...colours(),
  });
  showValues(series.at(-1));
  matchMedia('(prefers-color-scheme: dark)').onchange = () => chart.updateOptions(colours());
}

function showLedger({ledger, snapshot}) {
  const numberCell = (value, format) => element('td', 'number', known(value) ? format(value) : null);
  const figures = {live_bytes: snapshot.bytes, rss_bytes: snapshot.rss_bytes, limit_bytes: snapshot.limit_bytes, ...ledger};
  const totals = [
    ['Live objects', 'live_bytes'], ['Free space between them', 'free_bytes'], ["The collector's heap", 'heap_bytes'],
    ['Committed by the collector', 'committed_bytes'], ['Resident, before the snapshot', 'rss_bytes'],
    ['Resident outside the collector, at least', 'outside_gc_bytes'], ['Memory limit', 'limit_bytes'],
    ['Pinned objects', 'pinned_objects', formatCount], ['Handles', 'handles', formatCount],
  ].filter(([, key]) => known(figures[key]));
  byId('ledger-totals').append(...totals.map(
    ([title, key, format]) => element('tr', '', element('td', '', title), numberCell(figures[key], format ?? formatSize))));
  if (ledger?.generations.length)
    byId('ledger-generations').append(
      element('tr', '', element('th', '', 'Generation'), element('th', 'number', 'Size'), element('th', 'number', 'Free')),
      ...ledger.generations.map(({name, bytes, free_bytes: free}) =>
        element('tr', '', element('td', '', name), numberCell(bytes, formatSize), numberCell(free, formatSize))));
  byId('ledger').hidden = totals.length < 2;
}

const report = JSON.parse(byId('document').textContent);
showOrigin(report);
showVerdict(report);
if (report.holders.length) showHolders(report);
showLedger(report);
showTypes(report);
// Last, as its width depends on whether the rest needs a scroll bar.
if (report.series.length > 1) showHistory(report);
