// Crashes, restarts and escalations: marks on an axis of time, and a list.

import {byId, html, icon, update} from './dom.js';
import {clock} from './format.js';

/** @typedef {StackEvent & {at: number, lane: string}} Entry */

export const MOST_KEPT = 5000;
const MOST_LISTED = 300;
const MARKS_IN_LANE = 100;
const SHORTEST_SPAN_MS = 30000;
/** Each is named after its symbol. */
const LANES = {escalation: 'Escalations', failed: 'Crashes', restart: 'Restarts'};
const ROUTINE = new Set(['started', 'adopted', 'ready', 'stopping', 'stopped', 'exited']);

const everyEvent = /** @type {HTMLInputElement} */ (byId('all-events'));
const span = /** @type {HTMLSelectElement} */ (byId('span'));

/** @type {Entry[]} */
let entries = [];
/** @type {Entry[]} */
let listed = [];

/** @param {StackEvent} event */
function laneOf({event, reason}) {
    if (event === 'gave_up' || event === 'backoff')
        return 'escalation';
    if (reason === 'crash' || ['start_failed', 'unhealthy', 'run_failed', 'boot_failed'].includes(event))
        return 'failed';
    return event === 'restarting' ? 'restart' : 'note';
}

/** @param {Entry} entry */
function isNotable(entry) {
    return entry.lane !== 'note' || !ROUTINE.has(entry.event);
}

/** @param {StackEvent[]} events */
export function add(events) {
    entries.push(...events.map(event => ({...event, at: Date.parse(event.time), lane: laneOf(event)})));
    if (entries.length > 2 * MOST_KEPT) {
        const recent = entries.length - MOST_KEPT / 2;
        entries = entries.filter((entry, index) => index >= recent || isNotable(entry)).slice(-MOST_KEPT);
    }
}

/** @param {StackEvent[]} history */
export function reset(history) {
    entries = [];
    add(history);
}

/** Events that would overlap share a mark.
 * @param {Entry[]} inLane @param {number} from @param {number} to */
function drawTrack(inLane, from, to) {
    /** @type {Map<number, Entry[]>} */
    const marks = new Map();
    for (const entry of inLane) {
        const place = Math.round((entry.at - from) / (to - from) * MARKS_IN_LANE);
        marks.get(place)?.push(entry) ?? marks.set(place, [entry]);
    }
    return html('div', {class: 'track'}, ...[...marks].map(([place, here]) => {
        const lines = here.slice(-8).map(entry => `${clock(entry.at)} ${entry.name ?? ''} ${entry.message}`);
        const mark = html('span', {title: lines.join('\n')}, icon(here[0].lane));
        mark.style.left = `${100 * place / MARKS_IN_LANE}%`;
        return mark;
    }));
}

/** @param {Entry[]} shown @param {number} from @param {number} to */
function drawLanes(shown, from, to) {
    const lanes = Object.entries(LANES).flatMap(([lane, title]) => {
        const inLane = shown.filter(entry => entry.lane === lane);
        return [html('span', {}, title), html('b', {}, String(inLane.length)), drawTrack(inLane, from, to)];
    });
    const ticks = [clock(from), clock((from + to) / 2), 'now'].map(tick => html('span', {}, tick));
    update(byId('lanes'), ...lanes, html('div', {class: 'axis'}, ...ticks));
}

/** @param {Entry} entry */
function drawEntry({time, at, lane, name, event, message}) {
    const subject = name ? html('b', {'data-name': name}, name) : '';
    return html('li', {'data-event': event}, html('time', {datetime: time, title: time}, clock(at)),
                icon(lane), html('span', {}, subject, ' ', message));
}

export function draw() {
    // The clock may have been set back, so the first and the last need not be the oldest and the newest.
    const times = entries.map(entry => entry.at);
    const now = Math.max(Date.now(), ...times);
    const from = span.value ? now - 1000 * Number(span.value) : Math.min(now - SHORTEST_SPAN_MS, ...times);
    const shown = entries.filter(entry => entry.at >= from && (everyEvent.checked || isNotable(entry)));
    drawLanes(shown, from, now);

    const latest = shown.slice(-MOST_LISTED).reverse();
    if (latest.length !== listed.length || latest.some((entry, index) => entry !== listed[index]))
        byId('events').replaceChildren(...latest.map(drawEntry));
    listed = latest;
}

everyEvent.addEventListener('change', draw);
span.addEventListener('change', draw);
