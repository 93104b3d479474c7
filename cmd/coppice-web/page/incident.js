// An incident in the timeline. It opens to what it took down, how it escalated, and its last lines.

import {html, icon, listOf, nameButton} from './dom.js';
import {clock, counted, duration} from './format.js';

const MOST_NAMED = 50;

/** @param {Incident} incident */
function outcome({state, duration_ms: ms, rolled_back: wasRolledBack}) {
    if (state === 'open')
        return 'not over';
    if (wasRolledBack)
        return 'a reload was rolled back';
    return `${state === 'recovered' ? 'all back' : 'stopped'} after ${duration(ms ?? 0)}`;
}

/** @param {string[]} names */
function drawTakenDown(names) {
    if (names.length === 0)
        return html('p', {}, 'It took down nothing else.');
    const rest = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
    return html('p', {}, 'It took down ', ...listOf(names.slice(0, MOST_NAMED).map(nameButton)), `${rest}.`);
}

/** @param {Incident} incident @param {StackEvent | undefined} escalation the last one that it caused
 * @param {boolean} hasLog */
export function draw(incident, escalation, hasLog) {
    const {id, time, name, reason, lines, failures, restarted, state} = incident;
    const facts = (failures > 1 ? `${counted(failures, 'failure')}, ` : '') + outcome(incident);
    const summary = html(
        'summary', {}, html('time', {datetime: time, title: time}, clock(Date.parse(time))), icon('failed'),
        html('span', {}, html('b', {}, name), ` ${reason} · `, html('span', {class: state}, facts)),
        icon('fold'));
    const toLog = {'type': 'button', 'data-log-of': name, 'data-time': time};
    const body = html(
        'div', {},
        drawTakenDown(restarted),
        escalation ? html('p', {}, icon('escalation'), ` ${escalation.name} ${escalation.message}`) : '',
        hasLog ? html('button', toLog, 'Show the log at that time') : '',
        lines.length > 0 ? html('pre', {}, lines.join('\n')) : html('p', {}, 'It printed nothing.'));
    return html('li', {'data-incident': id}, html('details', {}, summary, body));
}
