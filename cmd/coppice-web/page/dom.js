// Strings only ever become text nodes and attribute values, so nothing that a service prints can be markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes))
        node.setAttribute(name, String(value));
    node.append(...children);
    return node;
}

/** @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children */
export function html(tag, attributes = {}, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children */
export function svg(tag, attributes = {}, ...children) {
    return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {string} symbol the id of one in index.html */
export function icon(symbol) {
    return svg('svg', {'class': `icon ${symbol}`, 'aria-hidden': 'true'}, svg('use', {href: `#${symbol}`}));
}

/** Leads to a service or a supervisor.
 * @param {string} name */
export function nameButton(name) {
    return html('button', {'type': 'button', 'class': 'to-name', 'data-name': name}, name);
}

/** @param {Node[]} nodes */
export function listOf(nodes) {
    return nodes.flatMap((node, index) => index > 0 ? [', ', node] : [node]);
}

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** The element that stands for a service or a supervisor, at or above the target.
 * @param {EventTarget | null} target */
export function itemAt(target) {
    const item = target instanceof Element ? target.closest('[data-name]') : null;
    return item instanceof HTMLElement ? item : undefined;
}

/** Replaces the children only if they differ, so that a refresh disturbs no selection and no screen reader.
 * @param {Element} parent @param {(Node | string)[]} children */
export function update(parent, ...children) {
    const fresh = /** @type {Element} */ (parent.cloneNode());
    fresh.append(...children);
    if (!fresh.isEqualNode(parent))
        parent.replaceChildren(...fresh.childNodes);
}

/** Replaces only those children that differ, so that the others keep the focus, and a click under way.
 * @param {Element} parent @param {Element[]} children */
export function updateEach(parent, children) {
    const wanted = new Set(children.map(child => child.outerHTML));
    [...parent.children].filter(old => !wanted.has(old.outerHTML)).forEach(old => old.remove());
    children.forEach((child, index) => {
        if (!child.isEqualNode(parent.children.item(index)))
            parent.insertBefore(child, parent.children.item(index));
    });
    [...parent.children].slice(children.length).forEach(old => old.remove());
}

/** Shows a dialog, and gives the value of the button that closed it.
 * @param {string} id @returns {Promise<string>} */
export function ask(id) {
    const dialog = /** @type {HTMLDialogElement} */ (byId(id));
    dialog.returnValue = '';
    dialog.showModal();
    return new Promise(resolve => {
        dialog.addEventListener('close', () => resolve(dialog.returnValue), {once: true});
    });
}
