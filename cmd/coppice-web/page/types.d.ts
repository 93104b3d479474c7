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
    next_run?: string | null;
    last_success?: string | null;
    update?: {step: string};
    stale?: boolean;
    update_message?: string;
    status_text?: string;
    probe_failure?: string;
    limits?: {memory?: number, cpu?: number, tasks?: number};
    enforcement?: {memory?: string, cpu?: string, tasks?: string};
    ports?: number[];
    named_ports?: Record<string, number>;
    listen?: string[];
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
    deploy?: string;
    open_incidents?: number;
    shown_states: Record<string, string>;
    services: Row[];
    tree: TreeNode;
}

interface Edge {
    from: string;
    to: string;
    kind: string;
    restart?: boolean;
}

interface Step {
    action: string;
    name: string;
    duration_ms?: number;
}

interface Impact {
    restarts: string[];
    collateral: string[];
    // A supervisor of 0.1.0 gives none of these.
    stops?: string[];
    starts?: string[];
    affected?: string[];
    steps?: Step[];
    reasons?: Record<string, string>;
}

interface StackEvent {
    time: string;
    event: string;
    message: string;
    name?: string;
    reason?: string;
    id?: number;
    cause?: number;
    rollback?: boolean;
}

interface Incident {
    id: number;
    time: string;
    name: string;
    reason: string;
    lines: string[];
    failures: number;
    rolled_back?: boolean;
    restarted: string[];
    state: string;
    duration_ms: number | null;
}

interface Timing {
    total_ms: number;
    critical_path: string[];
    services: {name: string, started_ms: number, ready_ms: number | null}[];
}

interface LogLine {
    time: string;
    name: string;
    text: string;
    gap?: boolean;
}
