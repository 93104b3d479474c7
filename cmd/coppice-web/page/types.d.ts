// What the server sends; see specs/http.md and specs/control.md.

interface Row {
    name: string;
    service: string;
    state: string;
    pid: number | null;
    restarts: number;
    uptime_ms?: number;
    held?: boolean;
    waiting_for?: string;
    retry_in_ms?: number;
    last_exit?: string;
    failed_runs?: number;
    next_run_in_ms?: number;
    ports?: number[];
    description?: string;
    cpu_seconds?: number;
    memory_bytes?: number;
}

interface TreeNode {
    name: string;
    restart?: string;
    strategy?: string;
    max_restarts?: number;
    max_seconds?: number;
    state?: string;
    children?: TreeNode[];
}

interface Status {
    pid: number;
    version: string;
    uptime_ms: number;
    name: string;
    file: string;
    phase: string;
    services: Row[];
    tree: TreeNode;
}

interface Edge {
    from: string;
    to: string;
    kind: string;
    restart?: boolean;
}

interface Impact {
    restarts: string[];
    collateral: string[];
    // A supervisor of 0.1.0 gives none of these.
    stops?: string[];
    starts?: string[];
    reasons?: Record<string, string>;
}

interface StackEvent {
    time: string;
    event: string;
    message: string;
    name?: string;
    reason?: string;
}

interface LogLine {
    time: string;
    name: string;
    text: string;
    gap?: boolean;
}
