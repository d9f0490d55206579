// The reviewer's desk: claims an item, saves the verdict, and moves on only once the ledger has it.

import { ApiError, get, post } from "../shared/api.js";
import { byId, fill } from "../shared/dom.js";
import { duration, probability, shortened } from "../shared/format.js";
import { clearNotice, showNotice } from "../shared/notice.js";
import * as leases from "./leases.js";
import { isPaused, pause } from "./pause.js";
import { Sheet } from "./sheet.js";

const model = new URLSearchParams(location.search).get("model") ?? undefined;

const NOTHING_WAITS = "Nothing waits for you. New items will appear here.";
const ALL_HELD =
  "All that waits is held by a reviewer, or by a claim whose reply was lost. It will appear here once its lease ends.";

export class Desk {
  #session;
  #sheets = []; // the one on show, then any that was set aside to change a verdict
  #last = null;
  #saving = false;
  #claiming = false;
  #claimFailed = false;
  #shift = 0; // rises when the desk is cleared, so that a late reply can be told from a timely one

  constructor(session) {
    this.#session = session;
  }

  get sheet() {
    return this.#sheets[0];
  }

  get busy() {
    return this.#saving || this.#claiming;
  }

  /** Takes an item if the desk has none, and counts the queue. */
  async refresh() {
    if (this.#session.asking) return;
    if (!this.sheet && !this.#claiming) await this.#claim();
    const queue = await get("reviews", { limit: 0, model }).catch(() => null);
    if (!queue) return;
    fill(byId("queue"), `${queue.depth} waiting`, queue.depth > 0 && `, oldest ${duration(queue.oldest_age_s)}`);
    fill(byId("empty"), queue.warning ?? (queue.depth ? ALL_HELD : NOTHING_WAITS));
  }

  /** `label` names the `action`, which would drop what was typed or marked. */
  unlessWorkIsLost(label, action) {
    if (!this.#sheets.some((sheet) => sheet.hasWork)) return action();
    showNotice("What you have typed or marked is not saved.", { "Keep working": () => {}, [`${label} anyway`]: action });
  }

  /** `verdict` has `correct` or `gold`, or is null for "can't tell". */
  judge(verdict) {
    if (this.sheet && !isPaused()) this.#save(this.sheet, verdict);
  }

  undo() {
    if (this.busy || !this.#last || isPaused()) return;
    this.#sheets.unshift(this.#last);
    this.#last = null;
    clearNotice();
    this.#show();
  }

  /** Gives every item back to the queue. */
  clear() {
    this.#shift += 1;
    this.#sheets = [];
    this.#last = null;
    this.#show({ waiting: true });
    fill(byId("queue"));
    fill(byId("last-text"));
    return leases.releaseAll();
  }

  async #claim() {
    const shift = this.#shift;
    this.#claiming = true;
    try {
      const item = await post("reviews/claim", { reviewer: this.#session.name, model });
      if (shift !== this.#shift) return item && leases.release(item);
      if (this.#claimFailed) clearNotice();
      this.#claimFailed = false;
      if (item) this.#take(item);
      this.#show();
    } catch (error) {
      this.#claimFailed = true;
      if (error.mayPass) error.message += " If an item was handed out, it returns to the queue when its lease ends.";
      this.#session.report(error, () => this.refresh());
    } finally {
      this.#claiming = false;
    }
  }

  #take(item) {
    const sheet = new Sheet(item, (gold) => this.judge({ gold }));
    this.#sheets.push(sheet);
    leases.hold(item, () => {
      if (this.#saving) return; // the verdict itself may have closed it
      leases.drop(item);
      if (sheet !== this.sheet) return;
      showNotice("This item was taken or closed while you were away. You can still give your verdict.", this.#wayOn(sheet));
    });
  }

  async #save(sheet, verdict, { force = false } = {}) {
    if (this.#saving || sheet !== this.sheet) return;
    const shift = this.#shift;
    this.#setSaving(true);
    clearNotice();
    try {
      const saved = await this.#send(sheet, verdict, force);
      if (shift === this.#shift) this.#finish(sheet, saved?.label);
    } catch (error) {
      if (shift === this.#shift) this.#offerWaysOn(error, sheet, verdict, force);
    } finally {
      this.#setSaving(false);
    }
  }

  /** With `force` it replaces somebody else's verdict, and needs no lease. */
  async #send(sheet, verdict, force) {
    const { id, lease } = sheet.item;
    if (verdict === null) return post(`reviews/${id}/skip`, { lease, overrule: sheet.judgedBefore });
    const details = { ...(verdict.correct === false ? sheet.faults : {}), comment: sheet.comment };
    const authority = force ? { overrule: true } : { lease, overrule: sheet.judgedBefore };
    const saved = await post(`decisions/${id}/label`, { ...verdict, ...details, ...authority, reviewer: this.#session.name });
    // A verdict that agrees with an earlier one changes nothing, so that one's details would stand.
    const isLost = ([name, mine]) => mine && JSON.stringify(mine) !== JSON.stringify(saved.label[name]);
    if (!force && saved.question !== null && Object.entries(details).some(isLost)) {
      throw new ApiError(`${saved.label.given_by} has given the same verdict, with other marks or words. Yours are not saved.`, 409);
    }
    return saved;
  }

  #wayOn(sheet) {
    return { "Go to the next": () => this.unlessWorkIsLost("Go on", () => this.#abandon(sheet)) };
  }

  #offerWaysOn(error, sheet, verdict, force) {
    const next = this.#wayOn(sheet);
    if (error.mayPass) {
      sheet.judgedBefore = true; // it may have been saved, and only the reply lost
      const retry = () => this.#save(sheet, verdict, { force });
      showNotice(`${error.message} Your verdict may not be saved, but your work is still here.`, { "Try again": retry });
    } else if (error.status === 409) {
      const [conflict] = error.message.split(" A reviewer can "); // the rest is advice for programs
      const insist = verdict && { "Save mine anyway": () => this.#save(sheet, verdict, { force: true }) };
      showNotice(conflict, { ...insist, ...next });
    } else if (error.status === 404) {
      showNotice("This decision has been erased.", next);
    } else {
      this.#session.report(error);
    }
  }

  #finish(sheet, label) {
    leases.drop(sheet.item);
    sheet.judgedBefore = true;
    this.#last = sheet;
    const outcome = label ? (label.correct ? "right" : "wrong") : "can't tell";
    const { abstain, confidence, explanation } = sheet.decision;
    const view = `Demur had ${abstain ? "abstained" : "accepted it"}, at ${probability(confidence)}. ${shortened(explanation, 160)}`;
    fill(byId("last-text"), `Your last verdict: ${outcome}. `, sheet.isAudit && view);
    this.#advance();
  }

  #abandon(sheet) {
    if (this.#saving || sheet !== this.sheet) return;
    leases.drop(sheet.item);
    this.#advance();
  }

  #advance() {
    this.#sheets.shift();
    this.#show({ waiting: true });
    this.refresh();
  }

  #setSaving(saving) {
    this.#saving = saving;
    byId("saving").hidden = !saving;
  }

  /** With `waiting`, an empty desk is about to be filled, and says nothing of the queue. */
  #show({ waiting = false } = {}) {
    const { sheet } = this;
    if (sheet || waiting) fill(byId("empty"), NOTHING_WAITS);
    byId("empty").hidden = waiting || Boolean(sheet);
    byId("item").hidden = !sheet;
    byId("last").hidden = !this.#last;
    byId("actions").classList.toggle("idle", !sheet);
    fill(byId("item"), sheet?.element);
    if (!sheet) return;
    byId("reveal").disabled = sheet.isAudit;
    sheet.exchange.chooseWeakest();
    byId("item").focus({ preventScroll: true });
    scrollTo(0, 0);
    pause();
  }
}
