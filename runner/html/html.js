// Adds sorting and filtering to a page that is complete without them.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {HTMLTableRowElement} row
 * @param {number} column
 * @returns {HTMLTableCellElement | undefined} the cell that covers the column
 */
function cellAt(row, column) {
    let end = 0;
    return [...row.cells].find((cell) => (end += cell.colSpan) > column);
}

/**
 * @param {HTMLTableSectionElement} entry
 * @param {HTMLTableCellElement} heading
 * @returns {number | string | null} null where it is not known
 */
function sortKey(entry, heading) {
    const cell = cellAt(entry.rows[0], heading.cellIndex);
    const text = heading.dataset.sort === "key" ? cell?.dataset.key : cell?.textContent?.trim();
    if (!text || text === "?") return null;
    return Number.isNaN(Number(text)) ? text : Number(text);
}

/**
 * Numbers come before words.
 * @param {number | string} one
 * @param {number | string} other
 * @returns {number}
 */
function compareKeys(one, other) {
    if (typeof one === "string" && typeof other === "string") return collator.compare(one, other);
    if (typeof one === "number" && typeof other === "number") return one - other;
    return typeof one === "number" ? -1 : 1;
}

/**
 * Figures start with the largest and words with the first; a second call turns the order round.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
    const before = heading.getAttribute("aria-sort");
    const rises = before ? before === "descending" : heading.dataset.sort === "text";
    table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", rises ? "ascending" : "descending");

    const entries = [...table.tBodies].map((entry) => ({ entry, key: sortKey(entry, heading) }));
    entries.sort((one, other) => {
        if (one.key === null || other.key === null)
            return Number(one.key === null) - Number(other.key === null);
        return (rises ? 1 : -1) * compareKeys(one.key, other.key);
    });
    // Taking all out at once is much faster than moving thousands one by one.
    const foot = table.tFoot;
    table.replaceChildren(table.createTHead());
    for (const { entry } of entries) table.append(entry);
    if (foot) table.append(foot);
    table.dispatchEvent(new Event("sorted", { bubbles: true }));
}

/** @param {HTMLTableElement} table */
function makeSortable(table) {
    for (const heading of table.rows[0].cells) {
        if (!heading.dataset.sort) continue;
        const button = document.createElement("button");
        button.append(...heading.childNodes);
        heading.append(button);
        heading.addEventListener("click", () => {
            sortBy(table, heading);
            button.focus({ preventScroll: true });
        });
    }
}

/**
 * @param {Element} entry
 * @returns {string} its texts, and AXIS=VALUE for a row, in lower case with a blank after each
 */
function searchText(entry) {
    const walker = document.createTreeWalker(entry, NodeFilter.SHOW_TEXT);
    let text = "";
    while (walker.nextNode()) text += " " + walker.currentNode.nodeValue;
    const headings = entry.closest("table")?.rows[0].cells;
    for (const cell of entry.querySelectorAll("td"))
        if (cell.matches(".value"))
            text += ` ${headings?.[cell.cellIndex].textContent}=${cell.textContent}`;
    return text.toLowerCase().replace(/[,:] /g, " ") + " ";
}

/**
 * Shows the entries that hold every word of a filter, a page of them at first.
 * @param {HTMLElement} list
 */
function makeFilterable(list) {
    const noun = list.dataset.filter;
    const input = Object.assign(document.createElement("input"), {
        type: "search",
        placeholder: `Filter ${noun}`,
        ariaLabel: `Filter ${noun}`,
    });
    const count = document.createElement("output");
    const tools = Object.assign(document.createElement("p"), { className: "tools" });
    const more = Object.assign(document.createElement("button"), { className: "more" });
    tools.append(input, count);
    list.prepend(tools);
    list.append(more);

    /** @type {Map<Element, string>} */
    const texts = new Map();
    const page = Number(list.dataset.page);
    let limit = page;

    /** @type {(entry: Element, word: string) => boolean} */
    const holds = (entry, word) => {
        if (!texts.has(entry)) texts.set(entry, searchText(entry));
        // n=500 must not find n=5000.
        return Boolean(texts.get(entry)?.includes(/^\w+=./.test(word) ? ` ${word} ` : word));
    };
    const update = () => {
        const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
        const entries = list.querySelectorAll(".entry");
        let matches = 0;
        for (const entry of entries) {
            const isShown = words.every((word) => holds(entry, word)) && ++matches <= limit;
            entry.toggleAttribute("hidden", !isShown);
        }
        count.value = `${Math.min(matches, limit)} of ${entries.length} ${noun}`;
        more.textContent = `Show more (${matches - limit} left)`;
        more.hidden = matches <= limit;
    };
    input.addEventListener("input", () => {
        limit = page;
        update();
    });
    more.addEventListener("click", () => {
        limit *= 4;
        update();
    });
    list.addEventListener("sorted", update);
    update();
}

for (const table of document.querySelectorAll("table"))
    if (table.matches(".data") && table.tBodies.length > 1) makeSortable(table);
for (const list of document.querySelectorAll("div"))
    if (list.dataset.filter && list.querySelectorAll(".entry").length > 1) makeFilterable(list);
