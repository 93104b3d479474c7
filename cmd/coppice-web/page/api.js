// The server's routes; see specs/http.md.

/** Longer than the server waits for the supervisor. */
const TIMEOUT_MS = 12000;

export class ApiError extends Error {
    /** @param {{code: string, message: string}} error */
    constructor({code, message}) {
        super(message);
        this.code = code;
    }
}

/** @param {string} token */
export function setToken(token) {
    sessionStorage.setItem('token', token);
}

export function hasToken() {
    return sessionStorage.getItem('token') !== null;
}

/** Moves a token out of the address, where a screenshot or a bookmark would give it away. */
export function takeTokenFromAddress() {
    const token = /^#token=([!-~]+)$/.exec(location.hash)?.[1];
    if (token) {
        setToken(token);
        history.replaceState(null, '', location.pathname + location.search);
    }
}

/** Every failure is an ApiError. One that is not the server's own, such as a proxy's, is `unreachable`.
 * @param {string} path @param {RequestInit} options */
async function send(path, options) {
    const headers = {Authorization: `Bearer ${sessionStorage.getItem('token')}`};
    const response = await fetch(`api/${path}`, {...options, headers}).catch(throwUnreachable);
    if (response.ok)
        return response;
    const body = await response.json().catch(() => undefined);
    throw new ApiError(body?.error?.code ? body.error : {
        code: 'unreachable', message: `coppice web cannot be reached (HTTP ${response.status})`,
    });
}

/** @returns {never} */
function throwUnreachable() {
    throw new ApiError({code: 'unreachable', message: 'coppice web cannot be reached'});
}

/** @param {string} path @param {AbortSignal} [signal] */
export async function get(path, signal) {
    const request = new AbortController();
    const abort = () => request.abort();
    const timer = setTimeout(abort, TIMEOUT_MS);
    signal?.addEventListener('abort', abort);
    try {
        return await (await send(path, {signal: request.signal})).json().catch(throwUnreachable);
    } finally {
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
    }
}

/** @param {string} path */
export async function post(path) {
    return (await send(path, {method: 'POST'})).json().catch(throwUnreachable);
}

/** @param {string} name */
export function servicePath(name) {
    return `services/${encodeURIComponent(name)}`;
}

/** @param {ReadableStream<Uint8Array>} body @returns {AsyncGenerator<any[]>} */
async function* batches(body) {
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = '';
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
        const lines = (rest + piece.value).split('\n');
        rest = lines.pop() ?? '';
        yield lines.filter(line => line.startsWith('data: ')).map(line => JSON.parse(line.slice(6)));
    }
}

/** Server-sent events, as many at a time as have arrived. EventSource cannot send a token.
 * @param {string} path @param {AbortSignal} signal */
export async function stream(path, signal) {
    return batches(/** @type {ReadableStream<Uint8Array>} */ ((await send(path, {signal})).body));
}

/** Ends early if the signal aborts.
 * @param {number} ms @param {AbortSignal} [signal] @returns {Promise<void>} */
export function pause(ms, signal) {
    return new Promise(resolve => {
        const end = () => {
            signal?.removeEventListener('abort', end);
            resolve();
        };
        signal?.addEventListener('abort', end);
        setTimeout(end, ms);
    });
}
