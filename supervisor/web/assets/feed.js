// A list that arrives a page at a time, newest first, and keeps its older pages when the first is fetched again.

/** A page of a text search can be empty, so a few are asked for before the user has to. */
const MOST_EMPTY_PAGES = 10;

export class Feed {
  items = [];
  next = null;
  #extended = false;
  #fetchPage;

  /** `fetchPage(before)` gives `{ items, next }`. */
  constructor(fetchPage) {
    this.#fetchPage = fetchPage;
  }

  async refresh() {
    const { items, next } = await this.#filledPage(null);
    const oldest = items.at(-1)?.id;
    // With no overlap there could be a gap, so the older pages go.
    if (this.#extended && next != null && this.items.some(({ id }) => id === oldest)) {
      this.items = [...items, ...this.items.filter(({ id }) => id < oldest)];
    } else if (!this.#extended || items.length || next == null) {
      Object.assign(this, { items, next });
      this.#extended = false;
    }
    return this;
  }

  async more() {
    const before = this.next;
    this.#extended = true;
    const { items, next } = await this.#filledPage(before);
    if (before === this.next) Object.assign(this, { items: [...this.items, ...items], next });
  }

  async #filledPage(before) {
    let page = await this.#fetchPage(before);
    for (let tries = 1; !page.items.length && page.next != null && tries < MOST_EMPTY_PAGES; tries++) {
      page = await this.#fetchPage(page.next);
    }
    return page;
  }
}
