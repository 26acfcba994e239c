import assert from "node:assert/strict";
import { test } from "node:test";
import { Countersign, Denied, Failed, NothingHappened, Pending, forModel } from "countersign";
import { Owner, never } from "./owner.js";

const server = new Countersign();

/** @param {Owner} owner */
const refund = ({ key }, cents = 500) => ({ tool: "refund", key, arguments: { order: "1042", cents } });

async function approved(owner = new Owner(), invocation = "") {
  assert.ok(await server.isPending({ ...refund(owner), invocation }));
  await owner.approve();
  return owner;
}

test("pending, denied, and a counter-offer that is edited", async () => {
  const owner = new Owner();
  const pending = await server.call({ ...refund(owner), waitMs: 50 }, never);
  assert.deepEqual([pending.status, pending.url?.split("/").at(-1)], ["pending", (await owner.proposal()).id]);
  assert.equal((await server.lookup(pending.callId)).key, owner.key);
  await assert.rejects(server.govern({ ...refund(owner), waitMs: 0 }, never), Pending);
  await assert.rejects(server.govern(refund(owner, 200), never), { name: "Refused", code: "key_reused" });

  await owner.reject("Too much.");
  await assert.rejects(server.govern(refund(owner), never), (error) => error instanceof Denied && error.message.includes("Too much."));
  let paid = 0;
  const pay = server.governed((/** @type {{ order: string, cents: number }} */ { cents }) => (paid += cents), { tool: "refund", key: () => owner.key });
  const racers = Array.from({ length: 8 }, () => pay({ order: "1042", cents: 200 }));
  await owner.approve({ order: "1042", cents: 150 });
  for (const outcome of await Promise.all(racers)) {
    assert.deepEqual(forModel(outcome), { status: "done", result: 150, edited_to: { order: "1042", cents: 150 } });
  }
  assert.equal(paid, 150);
});

test("a failure frees the key, and an exception does not", async () => {
  const owner = await approved();
  for (const act of [() => Promise.reject(new NothingHappened("The card is closed.")), never]) {
    await assert.rejects(server.govern(refund(owner), act), Failed);
  }
  await approved(owner, "again");
  const unknown = await server.call(refund(owner), () => Promise.reject(new Error("sk-secret")));
  assert.equal(unknown.status, "unknown");
  assert.doesNotMatch(JSON.stringify(forModel(unknown)), /sk-secret/);
  assert.equal((await server.call({ ...refund(owner), invocation: "once more", waitMs: 0 }, never)).callId, unknown.callId);
  await assert.rejects(server.withdraw("refund", owner.key), { code: "already_claimed" });
});

test("a result that cannot be reported does not hide the deed", async () => {
  for (const result of [1n, "x".repeat(9_000_000)]) {
    const owner = await approved();
    assert.equal(await server.govern(refund(owner), () => result), result);
    assert.equal(await server.govern({ ...refund(owner), waitMs: 0 }, never), undefined);
  }
});

for (const [during, status] of [["/calls", "denied"], ["/claim", "failed"]]) {
  test(`an abort during the request to ${during} leaves the call ${status}`, async (t) => {
    const [owner, abort, send] = [await approved(), new AbortController(), fetch];
    t.mock.method(globalThis, "fetch", (/** @type {string} */ url, /** @type {RequestInit} */ request) => {
      if (url.endsWith(during)) abort.abort();
      return send(url, request);
    });
    await assert.rejects(server.call({ ...refund(owner), signal: abort.signal }, never), { name: "AbortError" });
    assert.equal((await server.call({ ...refund(owner), waitMs: 0 }, never)).status, status);
  });
}

test("a signal that is already aborted withdraws the call that an earlier try left", async () => {
  const owner = await approved();
  await assert.rejects(server.call({ ...refund(owner), signal: AbortSignal.abort() }, never), { name: "AbortError" });
  assert.equal((await server.call({ ...refund(owner), waitMs: 0 }, never)).status, "denied");
});

test("a terminal is told what the call waits for", async (t) => {
  const owner = new Owner();
  const write = t.mock.method(process.stderr, "write", () => Boolean(owner.approve()));
  process.stderr.isTTY = true;
  t.after(() => (process.stderr.isTTY = false));
  const outcome = await server.call(refund(owner), () => 1);
  assert.deepEqual(write.mock.calls.map((call) => call.arguments[0]), [`refund waits for approval at ${outcome.url}\n`]);
});

test("an outage and a rate limit are waited out", async (t) => {
  const [owner, send, faults] = [await approved(), fetch, [503, 429]];
  t.mock.method(globalThis, "fetch", async (/** @type {string} */ url, /** @type {RequestInit} */ request) =>
    url.endsWith("/report") && faults.length ? new Response("<html>", { status: faults.pop() }) : send(url, request),
  );
  assert.equal(await server.govern(refund(owner), () => 1), 1);
  assert.equal(await server.govern(refund(owner), never), 1);
});

test("a bad address, token or key is refused at once", async () => {
  for (const [address, token] of [["", "t"], ["127.0.0.1:1", "t"], ["http://a:b", "t"], ["http://a", ""], ["http://a", "a\nb"]]) {
    assert.throws(() => new Countersign(address, token), TypeError);
  }
  await assert.rejects(server.call({ ...refund(new Owner()), key: "" }, never), TypeError);
});
