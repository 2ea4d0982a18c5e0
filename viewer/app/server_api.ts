// What `wick view` answers over HTTP, beside the queries of api.ts.
//
//     GET  /  /app.js  /app.css                 the page, which holds no data and needs no token
//     GET  /api/status?token=T[&after=REVISION] a Status
//     POST /api/query?token=T[&file=N]          a request of api.ts as the body; the engine's response
//     POST /api/source?token=T[&file=N][&line=L]  a path as the body, just as a query gave it; a SourceText
//
// T is the `token` parameter of the page's own address. N counts `Status.files` from 0, the default. A query
// waits for a file that is still loading, and is cancelled when its connection closes. Any status but 200
// comes with a Refusal.

export interface Status {
    /** Grows with every change. Given as `after`, the answer waits for a change, or for ten seconds. */
    revision: number;
    files: FileStatus[];
    /** The command line's selection options in their order, for a page whose address holds no state. */
    opening: OpeningOption[];
}

export interface OpeningOption {
    /** Without its dashes, such as "thread", "time", "focus" or "invert". */
    option: string;
    /** As it was typed, or "" for a switch. */
    value: string;
    /** For "time" alone, in nanoseconds. An open end is null. */
    start?: number;
    end?: number | null;
}

export interface FileStatus {
    /** As it was typed, or "standard input". */
    name: string;
    /** The word that names it in a command, not quoted; null for a stream that was not saved. */
    path: string | null;
    /** A "live" file answers queries and is still growing. A "failed" one has an `error`. */
    state: "loading" | "live" | "ready" | "failed";
    /** 0 until queries can be answered. Once it has changed, earlier answers and their ids are out of date. */
    generation: number;
    bytes_read: number;
    /** Null for a pipe. */
    bytes_total: number | null;
    error?: Problem;
}

export interface Problem {
    message: string;
    /** What to do about it. */
    hint: string | null;
}

export interface Refusal {
    error: Problem;
}

export interface SourceText {
    /** The whole file, with "\n" between lines. Null if it cannot be shown, and `problems` then says why. */
    text: string | null;
    /** Where the text was read; null if it came from the profile itself, or if there is none. */
    read_from: string | null;
    /**
     * With text, reasons to doubt that its lines match: the file is newer than the recording, or has fewer
     * lines than L, the highest line with samples.
     */
    problems: Problem[];
}
