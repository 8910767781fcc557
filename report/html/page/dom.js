// Building elements. Names and source only ever become text nodes.

const FULL_HEAT = 100;

/** @param {string} id */
function byId(id) {
    const found = document.getElementById(id);
    if (!found)
        throw new Error(`the page has no element ${id}`);
    return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className)
        made.className = className;
    made.append(...children);
    return made;
}

/**
 * @param {HTMLElement} parent
 * @param {Node[]} children too many, perhaps, to pass as arguments
 */
function fill(parent, children) {
    const fragment = document.createDocumentFragment();
    children.forEach(child => fragment.append(child));
    parent.replaceChildren(fragment);
}

/**
 * The style sheet turns a heat into a colour or a bar.
 * @param {HTMLElement} target
 * @param {number} heat
 */
function setHeat(target, heat) {
    target.style.setProperty("--heat", String(Math.abs(heat) / FULL_HEAT));
    target.classList.toggle("better", heat < 0);
}

/** @param {string[]} cells */
function figureCells(cells) {
    return cells.map(cell => element("td", "figure", cell));
}

/** @param {Column} column */
function columnHead([title, explanation]) {
    const head = element("th", "figure", title.replace(" ", "\n"));
    head.scope = "col";
    head.title = explanation;
    return head;
}

/**
 * A name in two parts, so that a lack of room cuts its outermost scopes first.
 * @param {string} name
 */
function nameParts(name) {
    const [, scopes, last] = /^([^<( ]*(?:::|\/))(\D.*)$/.exec(name) || ["", "", name];
    return [element("span", "scopes", element("bdi", "", scopes)), element("span", "last", last)];
}

/**
 * @param {HTMLElement} name
 * @param {string} mark
 */
function nameCell(name, mark) {
    return element("td", "name", element("div", "parts", name, element("span", "mark", ` ${mark}`)));
}

/**
 * A table cell with a link that selects the procedure, over a bar as long as the heat.
 * @param {LoadedView} view
 * @param {Place} place
 * @param {number} procedure
 * @param {number} heat
 */
function procedureCell(view, place, procedure, heat) {
    const entry = view.entryOf.get(procedure);
    const link = element("a", "parts", ...nameParts(nameOf(procedure)));
    link.href = addressOf({...place, procedure});
    link.title = fullNameOf(procedure);
    link.dataset.focusKey = String(procedure);
    const cell = nameCell(link, entry ? entry[1] : "");
    setHeat(cell, heat);
    return cell;
}

/**
 * @param {HTMLElement} scroller
 * @param {string} selector of a row in it
 */
function scrollToMiddle(scroller, selector) {
    const row = scroller.querySelector(selector);
    scroller.scrollTop = row instanceof HTMLElement ? row.offsetTop - 0.6 * scroller.clientHeight : 0;
}

/**
 * Redraws a part of the page without losing the keyboard's place in it.
 * @param {HTMLElement} part
 * @param {() => void} redraw
 */
function keepingFocus(part, redraw) {
    const before = document.activeElement;
    const key = before instanceof HTMLElement && part.contains(before) && before.dataset.focusKey;
    redraw();
    const after = key && (part.querySelector(`[data-focus-key="${key}"]`) || part);
    if (after instanceof HTMLElement)
        after.focus({preventScroll: true});
}
