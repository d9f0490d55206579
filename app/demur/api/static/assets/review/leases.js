// The items that this tab holds. Their leases are renewed while somebody is at the page, and given back on leaving.

import { post } from "../shared/api.js";

const IDLE_MS = 10 * 60_000;
const LONGEST_WAIT_MS = 60_000;
const STORED = "demur-leases";

const held = new Map(); // by id: the item, and its timer
let lastActive = Date.now();

for (const type of ["keydown", "pointerdown", "pointermove", "scroll", "focus"]) {
  addEventListener(type, () => (lastActive = Date.now()), { capture: true, passive: true });
}

export const inUse = () => Date.now() - lastActive < IDLE_MS;

/** `onLost` is called if the item is taken from this tab. */
export function hold(item, onLost) {
  async function renew() {
    if (!inUse()) return;
    try {
      await post(`reviews/${item.id}/renew`, { lease: item.lease });
    } catch (error) {
      if ([404, 409].includes(error.status) && held.get(item.id)?.item === item) onLost(error);
    }
  }
  drop(item);
  held.set(item.id, { item, timer: setInterval(renew, Math.min(LONGEST_WAIT_MS, (1000 * item.lease_s) / 4)) });
}

/** Stops renewing, for an item that is closed or no longer this tab's. */
export function drop(item) {
  clearInterval(held.get(item.id)?.timer);
  held.delete(item.id);
}

export function release(item) {
  drop(item);
  return giveBack(item);
}

/**
 * Leaves a note of them, as a page that is going can't tell whether its calls arrive. There is no note before that,
 * because a duplicate of this tab would get a copy, and give back what is still in use here.
 */
export function releaseAll() {
  const items = [...held.values()].map(({ item }) => item);
  const released = Promise.all(items.map(release));
  sessionStorage.setItem(STORED, JSON.stringify(items.map(({ id, lease }) => ({ id, lease }))));
  return released;
}

/** After a reload: so that the first claim finds the same item free. */
export function releaseLeftovers() {
  const leftovers = JSON.parse(sessionStorage.getItem(STORED) ?? "[]");
  sessionStorage.removeItem(STORED);
  return Promise.all(leftovers.map(release));
}

function giveBack({ id, lease }) {
  // A lease that can't be given back lapses.
  return post(`reviews/${id}/release`, { lease }, { keepalive: true }).catch(() => {});
}
