const DURATION_UNITS = /** @type {const} */ ([['d', 86400], ['h', 3600], ['m', 60], ['s', 1]]);
const CLOCK = new Intl.DateTimeFormat(undefined, {timeStyle: 'medium', hourCycle: 'h23'});
const DAY = new Intl.DateTimeFormat(undefined, {month: 'short', day: 'numeric'});

/** In its two largest units.
 * @param {number} ms */
export function duration(ms) {
    if (ms < 9950)
        return ms < 1000 ? `${ms}ms` : `${Number((ms / 1000).toFixed(1))}s`;
    let seconds = Math.round(ms / 1000);
    const parts = [];
    for (const [unit, length] of DURATION_UNITS) {
        if (parts.length > 0 || seconds >= length)
            parts.push(`${Math.floor(seconds / length)}${unit}`);
        seconds %= length;
    }
    return parts.slice(0, 2).join(' ');
}

/** @param {number} bytes */
export function size(bytes) {
    const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
    const amount = bytes / 1024 ** power;
    return `${amount.toFixed(power > 0 && amount < 100 ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** Local time, with the day unless that is today.
 * @param {number} time */
export function clock(time) {
    if (Number.isNaN(time))
        return '';
    const today = new Date(time).toDateString() === new Date().toDateString();
    return today ? CLOCK.format(time) : `${DAY.format(time)} ${CLOCK.format(time)}`;
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
    return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {string} word */
export function capital(word) {
    return word.charAt(0).toUpperCase() + word.slice(1);
}
