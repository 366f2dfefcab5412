
// What the report's scripts share. Every string reaches the page as a text node.
const byId = id => document.getElementById(id);
const known = value => value !== null && value !== undefined;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(known));
  return made;
}

function swatch(colour) {
  const made = element('span', 'swatch');
  made.style.background = colour;
  return made;
}

function formatSize(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  let unit = 0;
  for (; Math.abs(bytes) >= 1023.5 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${bytes.toFixed(unit && Math.abs(bytes) < 99.95 ? 1 : 0)} ${units[unit]}`;
}

const formatCount = count => count.toLocaleString('en-US');
const formatShare = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
const formatTime = time => `${new Date(time).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
const signed = format => value => (value > 0 ? '+' : '') + format(value);
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

function formatDuration(seconds) {
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([size]) => seconds >= 2 * size) ?? [1, 's'];
  return `${Math.round(seconds / size)} ${unit}`;
}
