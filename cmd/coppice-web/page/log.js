// The log of the chosen service, or of all below a supervisor, followed live or at a time in the past.
// Wherever lines are left out, a mark says so.

import * as api from './api.js';
import {byId, html, update} from './dom.js';
import {capital, clock, counted} from './format.js';

/** How many past lines are asked for: at first, after the stream was interrupted, and around a time. */
const BACKLOG = {first: 500, again: 2000, around: 500};
/** How many lines the view holds. While it is paused none is removed, and new ones wait when it is full. */
const MOST_LINES = {following: 2000, paused: 5000, waiting: 1000};
/** A service that floods its log is drawn only this often. */
const DRAW_INTERVAL_MS = 100;
const END_SLACK_PX = 24;

const view = byId('log');
const search = /** @type {HTMLInputElement} */ (byId('log-search'));

let following = new AbortController();
/** One for each child of the view.
 * @type {LogLine[]} */
let drawn = [];
/** @type {LogLine[]} */
let waiting = [];
/** The number of lines that were dropped between the two. */
let skipped = 0;
let drawTimer = 0;
let isPaused = false;
let lastScrollTop = 0;
/** Why new lines do not arrive; empty while they do. */
let problem = '';
/** The time in the past that is shown; empty while the log is followed. */
let pastTime = '';

/** @param {string} name */
function hueOf(name) {
    return [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 3593, 7) % 360;
}

/** @param {LogLine} line */
function isShown({text, gap}) {
    return gap || text.toLowerCase().includes(search.value.toLowerCase());
}

/** @param {LogLine} line */
function drawLine(line) {
    const {time, name, text, gap} = line;
    const source = html('b', {}, name);
    source.style.setProperty('--hue', String(hueOf(name)));
    const row = html('div', {}, html('time', {datetime: time, title: time}, clock(Date.parse(time))),
                     html('span', {}, source, html(gap ? 'em' : 'samp', {}, text)));
    row.hidden = !isShown(line);
    return row;
}

/** @param {string} text @returns {LogLine} */
function gapLine(text) {
    return {time: '', name: '', text, gap: true};
}

function drawSigns() {
    const lines = drawn.filter(line => !line.gap);
    const found = search.value && `${lines.filter(isShown).length} of ${counted(lines.length, 'line')}`;
    update(byId('log-note'), [problem, found].filter(Boolean).join(' '));
    byId('log-resume').hidden = !isPaused && !pastTime;
    view.classList.toggle('live', problem === '');
}

function scrollToEnd() {
    view.scrollTop = view.scrollHeight;
    lastScrollTop = view.scrollTop;
}

/** The scroll event comes late, so this is also called before each drawing. Only a move back pauses: the end
 * also goes out of sight when the window narrows. */
function noticeScroll() {
    const isAtEnd = view.scrollHeight - view.scrollTop - view.clientHeight <= END_SLACK_PX;
    isPaused = !isAtEnd && (isPaused || view.scrollTop < lastScrollTop);
    lastScrollTop = view.scrollTop;
}

function draw() {
    clearTimeout(drawTimer);
    drawTimer = 0;
    noticeScroll();
    if (!isPaused || drawn.length < MOST_LINES.paused) {
        const mark = skipped > 0 ? [gapLine(`${counted(skipped, 'line')} skipped here`)] : [];
        const lines = [...mark, ...waiting.splice(0)];
        skipped = 0;
        drawn.push(...lines);
        view.append(...lines.map(drawLine));
    }
    if (!isPaused && !pastTime) {
        drawn.splice(0, drawn.length - MOST_LINES.following).forEach(() => view.firstElementChild?.remove());
        view.classList.toggle('has-earlier', drawn.length >= BACKLOG.first);
        scrollToEnd();
    }
    drawSigns();
}

/** @param {LogLine[]} lines */
function add(lines) {
    waiting = waiting.concat(lines);
    const most = isPaused ? MOST_LINES.waiting : MOST_LINES.following - 1;
    skipped += waiting.splice(0, waiting.length - most).length;
    drawTimer ||= setTimeout(draw, DRAW_INTERVAL_MS);
}

/** A new stream begins with past lines. This gives a filter that drops those that the view has had, and
 * marks a gap unless the two overlap.
 * @param {LogLine[]} had @returns {(line: LogLine) => LogLine[]} */
function continuation(had) {
    const keyOf = (/** @type {LogLine} */ line) => `${line.time} ${line.name} ${line.text}`;
    /** @type {Map<string, number>} */
    const counts = new Map();
    had.forEach(line => counts.set(keyOf(line), (counts.get(keyOf(line)) ?? 0) + 1));
    const last = had.at(-1)?.time ?? '';
    let [overlaps, isPast] = [had.length === 0, had.length === 0];
    return line => {
        const count = counts.get(keyOf(line)) ?? 0;
        if (count > 0 || (!isPast && line.time < last)) {
            counts.set(keyOf(line), count - 1);
            overlaps = true;
            return [];
        }
        const mark = overlaps ? [] : [gapLine('lines may be missing here: the log was not followed')];
        overlaps = isPast = true;
        return [...mark, line];
    };
}

/** @param {string} name @param {AbortSignal} signal */
async function read(name, signal) {
    const had = [...drawn, ...waiting].filter(line => !line.gap);
    const limit = had.length > 0 ? BACKLOG.again : BACKLOG.first;
    const batches = await api.stream(`${api.servicePath(name)}/logs?follow=true&limit=${limit}`, signal);
    const fresh = continuation(had);
    for await (const lines of batches) {
        signal.throwIfAborted();
        problem = '';
        add(lines.flatMap(fresh));
    }
}

/** @param {string} name @param {AbortSignal} signal */
async function readPast(name, signal) {
    const path = `${api.servicePath(name)}/logs?around=${pastTime}&limit=${BACKLOG.around}`;
    /** @type {{lines: LogLine[]}} */
    const {lines} = await api.get(path, signal);
    signal.throwIfAborted();
    const earlier = lines.filter(line => line.time < pastTime);
    const later = lines.slice(earlier.length);
    const mark = gapLine(`the incident began here${earlier.length > 0 ? '' : '; the log has nothing older'}`);
    const end = later.length === BACKLOG.around ? [gapLine('for later lines, run coppice logs')] : [];
    drawn = [...earlier, {...mark, time: pastTime}, ...later, ...end];
    view.replaceChildren(...drawn.map(drawLine));
    view.classList.toggle('has-earlier', earlier.length === BACKLOG.around);
    view.scrollTop += view.children[earlier.length].getBoundingClientRect().top -
                      view.getBoundingClientRect().top - view.clientHeight / 2;
    problem = `As of ${clock(Date.parse(pastTime))}.`;
    drawSigns();
}

/** Empties the view, unless it is of this name and time already.
 * @param {string} name @param {boolean} isMerged whether the lines are of several services
 * @param {string} time empty for the present */
export function show(name, isMerged, time) {
    view.classList.toggle('merged', isMerged);
    if (view.dataset.of === name && time === pastTime)
        return;
    [view.dataset.of, pastTime] = [name, time];
    view.replaceChildren();
    [drawn, waiting, skipped] = [[], [], 0];
    stop();
    draw();
}

/** What has been shown stays. */
export function stop() {
    if (pastTime && drawn.length > 0)
        return;
    following.abort();
    problem = 'Not live.';
    drawSigns();
}

/** Opens the stream, unless it is open. */
export async function follow() {
    if (!following.signal.aborted)
        return;
    const {signal} = following = new AbortController();
    const name = view.dataset.of ?? '';
    while (!signal.aborted) {
        const error = await (pastTime ? readPast : read)(name, signal).catch(reason => reason);
        if (signal.aborted || (pastTime && !error))
            return;
        problem = error instanceof api.ApiError ? `${capital(error.message)}.` : 'Not live.';
        drawSigns();
        await api.pause(error?.code === 'refused' ? 60000 : 1000, signal);
    }
}

function resume() {
    scrollToEnd();
    draw();
}

view.addEventListener('scroll', () => {
    const wasPaused = isPaused;
    noticeScroll();
    if (isPaused !== wasPaused)
        draw();
});
byId('log-resume').addEventListener('click', resume);
search.addEventListener('input', () => {
    [...view.children].forEach((row, index) => row.toggleAttribute('hidden', !isShown(drawn[index])));
    resume();
});
new ResizeObserver(() => isPaused || pastTime || scrollToEnd()).observe(view);
