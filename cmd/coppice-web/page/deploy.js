// An update as it rolls, and afterwards whether it was rolled back.

import {byId, html, icon, nameButton, updateEach} from './dom.js';
import {capital, clock} from './format.js';

const MOST_NAMED = 6;

/** @param {import('./stack.js').Stack} stack @param {StackEvent | undefined} rollback of the last reload */
export function draw(stack, rollback) {
    const {deploy, services} = stack.status;
    const isWaiting = (/** @type {Row} */ row) => Number(row.update?.step === 'waiting');
    const rows = services.filter(row => row.update_message).sort((a, b) => isWaiting(a) - isWaiting(b));
    const parts = rows.slice(0, MOST_NAMED).flatMap(row => [
        nameButton(row.name), html('span', {class: 'step'}, row.update_message ?? ''),
    ]);
    if (rows.length > MOST_NAMED)
        parts.push(html('span', {}, `and ${rows.length - MOST_NAMED} more`));
    if (deploy === 'updating') {
        parts.unshift(html('b', {}, icon('updating'), ' Deploying'));
    } else if (deploy) {
        parts.unshift(html('b', {}, icon('reverting'), ' Rolling back'));
    } else if (rollback) {
        const [reason] = capital(rollback.message).split(/; its last lines:|\n/);
        parts.unshift(html('span', {}, icon('reverting'), ` ${clock(Date.parse(rollback.time))} ${reason}`));
    }
    byId('deploy').hidden = parts.length === 0;
    byId('deploy').classList.toggle('back', deploy ? deploy === 'rolling_back' : rollback !== undefined);
    updateEach(byId('deploy'), parts);
}
