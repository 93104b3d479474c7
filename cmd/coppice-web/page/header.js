// The stack's name and counts, and the choice of light or dark.

import {byId, html, icon, update} from './dom.js';
import {duration} from './format.js';
import {TROUBLE} from './stack.js';

const STATES = [
    'running', 'done', 'updating', 'reverting', 'starting', 'waiting', 'stopping', 'stopped', ...TROUBLE,
];
const prefersDark = matchMedia('(prefers-color-scheme: dark)');

/** @param {import('./stack.js').Stack} stack @param {boolean} isLive */
export function draw(stack, isLive) {
    const {status} = stack;
    const counts = stack.countStates(status.tree.name);
    const troubled = TROUBLE.reduce((sum, state) => sum + (counts.get(state) ?? 0), 0);
    const sign = isLive ? troubled : '?';
    document.title = `${sign ? `(${sign}) ` : ''}${status.name} · coppice`;
    update(byId('stack-name'), status.name);
    byId('stack-name').title = status.file;
    const uptime = `up ${duration(status.uptime_ms)}`;
    update(byId('stack-facts'), status.phase === 'running' ? uptime : status.phase);
    update(byId('counts'), ...STATES.filter(state => counts.has(state)).map(state =>
        html('li', {}, icon(state), html('b', {}, String(counts.get(state))), ` ${state}`)));
}

function systemTheme() {
    return prefersDark.matches ? 'dark' : 'light';
}

function applyTheme() {
    const theme = localStorage.getItem('theme') ?? systemTheme();
    document.documentElement.style.colorScheme = theme;
    byId('theme').textContent = theme === 'dark' ? 'Light' : 'Dark';
}

// Going back to the system's theme means following the system again.
byId('theme').addEventListener('click', () => {
    const theme = document.documentElement.style.colorScheme === 'dark' ? 'light' : 'dark';
    if (theme === systemTheme())
        localStorage.removeItem('theme');
    else
        localStorage.setItem('theme', theme);
    applyTheme();
});
prefersDark.addEventListener('change', applyTheme);
applyTheme();
