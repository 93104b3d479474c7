// The critical path of the last boot, as `coppice timing` gives it.

import * as api from './api.js';
import {byId, html, nameButton, update} from './dom.js';
import {capital, duration} from './format.js';

const button = byId('show-boot');

/** @type {string[]} */
let path = [];
/** Names the boot that is shown; empty while none is. */
let subject = '';

export function isShown() {
    return button.getAttribute('aria-pressed') === 'true';
}

export function toggle() {
    button.setAttribute('aria-pressed', String(!isShown()));
}

/** @returns {import('./items.js').Lights} */
export function lights() {
    return new Map(path.map(name => [name, 'critical']));
}

/** @param {Timing} timing */
function describe({total_ms: total, critical_path: names, services}) {
    const rows = new Map(services.map(row => [row.name, row]));
    const steps = names.flatMap((name, index) => {
        const {started_ms: started = 0, ready_ms: ready = null} = rows.get(name) ?? {};
        const took = ready === null ? 'not ready' : duration(ready - started);
        const step = html('span', {'class': 'key', 'data-light': 'critical'}, nameButton(name), ` ${took}`);
        return [index > 0 ? ' → ' : ' Its critical path: ', step];
    });
    return [`The last boot took ${duration(total)}.`, ...steps];
}

/** @param {Status} status @param {() => void} lightsChanged */
export async function show(status, lightsChanged) {
    const wanted = isShown() ? `${status.pid} ${status.phase}` : '';
    if (wanted === subject)
        return;
    subject = wanted;
    const answer = wanted && status.phase !== 'booting' ? await api.get('timing').catch(error => error)
                                                        : new Error('the boot has not ended');
    if (wanted !== subject)
        return;
    if (answer instanceof api.ApiError && answer.code !== 'not_found')
        subject = 'to be asked again';
    path = answer.critical_path ?? [];
    byId('boot').hidden = !wanted;
    update(byId('boot'), ...answer instanceof Error ? [`${capital(answer.message)}.`] : describe(answer));
    lightsChanged();
}
