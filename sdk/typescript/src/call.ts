import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { CountersignError, NothingHappened, hasCode } from "./errors.js";
import type { Connection } from "./http.js";
import { named, outcomeOf, type Outcome, type StoredCall } from "./outcome.js";

const LONG_POLL_MS = 60_000;
// How long an aborted call goes on trying to tell a server that is away.
const LAST_WORDS_MS = 10_000;
// The server keeps no larger result, and may hang up on one, which would look like an outage.
const MAX_RESULT_BYTES = 4 << 20;

export interface CallOptions {
  /** How long to wait for a decision before the outcome is pending. The default is for ever. */
  waitMs?: number;
  /** Aborting before the function has begun withdraws the call. */
  signal?: AbortSignal;
  /** Tells asking anew from a repeat. A new one may propose the same arguments again, unless they were rejected or may have acted. */
  invocation?: string;
  /** An external run to make the call in. Without one, the call gets a run of its own. */
  run?: string;
}

export interface CallRequest<Arguments> extends CallOptions {
  tool: string;
  /** Names the deed, such as "refund-1042". After a denial or a failure it may carry other arguments, and it still acts at most once. */
  key: string;
  arguments: Arguments;
  /** Why, for the owner to read. */
  reason?: string;
}

/** Your function. It gets the arguments as approved, and as JSON. */
export type Act<Arguments, Result> = (approved: Arguments) => Result | PromiseLike<Result>;

interface Claim {
  proposal_id: string;
  arguments: unknown;
}

/** One governed call: submit it, wait, claim, act and report. */
export class Call<Arguments> {
  readonly #connection: Connection;
  readonly #request: { tool: string; key: string; arguments: unknown; reason?: string; invocation?: string };
  readonly #calls: string;
  readonly #deadline: number;
  readonly #signal?: AbortSignal;
  #call!: StoredCall;
  #claim?: Claim;
  #announced = false;

  constructor(connection: Connection, { tool, key, arguments: given, reason, invocation, run, signal, waitMs = Infinity }: CallRequest<Arguments>) {
    if (!key) throw new TypeError("key is required, so that a repeat can be told from a new call");
    if (!(waitMs >= 0)) throw new TypeError("waitMs must be a number of milliseconds");
    this.#connection = connection;
    this.#request = { tool, key, arguments: JSON.parse(JSON.stringify(given ?? {})) as unknown, reason, invocation };
    this.#calls = run ? `/runs/${encodeURIComponent(run)}/calls` : "/calls";
    this.#deadline = Date.now() + waitMs;
    this.#signal = signal;
  }

  async run<Result>(act: Act<Arguments, Result>): Promise<Outcome<Result>> {
    await this.#submitThen(() => this.#acquire());
    const claim = this.#claim;
    if (!claim) return outcomeOf(this.#call, this.#connection.address);
    const name = named(this.#call, this.#connection.address);
    const editedTo = isDeepStrictEqual(claim.arguments, this.#request.arguments) ? undefined : structuredClone(claim.arguments);
    let result: Result;
    try {
      result = await act(claim.arguments as Arguments);
    } catch (cause) {
      if (!(cause instanceof NothingHappened)) {
        return { ...name, status: "unknown", reason: `${name.tool} threw ${String(cause)}`, code: "outcome_unknown", cause };
      }
      return (await this.#report(claim, "failed", cause.message)) ?? { ...name, status: "failed", reason: cause.message, code: "refused", cause };
    }
    return (await this.#report(claim, "executed", result)) ?? { ...name, status: "done", result, editedTo };
  }

  /** Submits and waits, but leaves the claim for later. */
  async isPending(): Promise<boolean> {
    await this.#submitThen(() => this.#waitForClaim());
    return this.#open && !this.#call.claimable;
  }

  get #open() {
    return this.#call.status === "running" || this.#call.status === "pending";
  }

  async #submitThen(wait: () => Promise<unknown>) {
    const signal = this.#signal;
    try {
      signal?.throwIfAborted(); // An earlier try may have left the call open, so it is withdrawn below.
      this.#call = await this.#connection.post(this.#calls, this.#request, { signal });
      await wait();
    } catch (cause) {
      if (!signal?.aborted) throw cause;
    }
    if (signal?.aborted) {
      await this.#abandon();
      signal.throwIfAborted();
    }
  }

  async #acquire() {
    const signal = this.#signal;
    while (!this.#claim && (await this.#waitForClaim())) {
      try {
        this.#claim = await this.#connection.post<Claim>(`/proposals/${this.#call.proposal_id}/claim`, undefined, { signal });
      } catch (refusal) {
        // Somebody else acts, or the owner has just paused, edited or withdrawn it. The call will tell.
        if (!hasCode(refusal, "already_claimed", "wrong_state", "world_changed")) throw refusal;
        await sleep(1000, undefined, { signal });
        await this.#read(0);
      }
    }
  }

  /** Reports whether the call has become ours to claim, before it settled or the time was up. */
  async #waitForClaim() {
    while (this.#open && !this.#signal?.aborted) {
      if (this.#call.claimable) return true;
      const left = this.#deadline - Date.now();
      if (left <= 0) break;
      this.#announce();
      await this.#read(Math.min(left, LONG_POLL_MS));
    }
    return false;
  }

  /** At a terminal, says once what a call without a time limit waits for, or the program would seem to hang. */
  #announce() {
    const { tool, url } = named(this.#call, this.#connection.address);
    if (this.#announced || this.#deadline < Infinity || !url || !process.stderr.isTTY) return;
    this.#announced = true;
    process.stderr.write(`${tool} waits for approval at ${url}\n`);
  }

  async #read(waitMs: number) {
    this.#call = await this.#connection.get(`${this.#calls}/${this.#call.id}`, waitMs, this.#signal);
  }

  /** Sees to it that nothing comes of a call that was aborted before its function began. */
  async #abandon() {
    const { tool, key, arguments: given } = this.#request;
    const [path, body] = this.#claim
      ? [`/proposals/${this.#claim.proposal_id}/report`, { outcome: "failed", result: "it was cancelled before it began" }]
      : ["/calls/withdraw", { tool, key, arguments: given }];
    await this.#connection.post(path, body, { patienceMs: LAST_WORDS_MS }).catch((cause: unknown) => {
      // The call was never made, or is another token's.
      if (!hasCode(cause, "not_found", "key_reused")) process.emitWarning(`the call of ${tool} with the key ${key} was not withdrawn: ${String(cause)}`);
    });
  }

  /** Returns nothing once the server has been told. */
  async #report(claim: Claim, outcome: string, result?: unknown): Promise<Outcome<never> | undefined> {
    try {
      const fits = Buffer.byteLength(JSON.stringify({ result })) <= MAX_RESULT_BYTES;
      await this.#connection.post(`/proposals/${claim.proposal_id}/report`, { outcome, result: fits ? result : undefined });
    } catch (cause) {
      const unfit = !(cause instanceof CountersignError) || hasCode(cause, "too_large", "invalid");
      if (result !== undefined && unfit) return this.#report(claim, outcome); // The deed is reported even if its result cannot be.
      const reason = `the server was not told that ${claim.proposal_id} is ${outcome}: ${String(cause)}`;
      return { ...named(this.#call, this.#connection.address), status: "unknown", reason, code: "outcome_unknown" };
    }
  }
}
