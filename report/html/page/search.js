// Finding procedures by name.

const searchField = /** @type {HTMLInputElement} */ (byId("search"));

/** @param {string} pattern */
function regularExpression(pattern) {
    try {
        return new RegExp(pattern, "i");
    } catch (unfinished) {
        return null;
    }
}

/**
 * The procedures whose names hold the text or match it as a regular expression; null with no search.
 * @param {string} search
 */
function matchingProcedures(search) {
    if (!search)
        return null;
    const expression = regularExpression(search);
    const lowered = search.toLowerCase();
    /** @param {string} name */
    const matches = name => name.toLowerCase().includes(lowered) || Boolean(expression && expression.test(name));
    const found = new Set();
    for (let id = 1; id < page.procedures.length; id++) {
        if (matches(nameOf(id)) || matches(fullNameOf(id)))
            found.add(id);
    }
    return /** @type {Set<number>} */ (found);
}

function startSearch() {
    searchField.addEventListener("input", () => {
        // A whole search is one step of the history, not a step a letter.
        (currentPlace().search && searchField.value ? amend : go)({search: searchField.value});
    });
    searchField.addEventListener("keydown", event => {
        const first = byId("flat").querySelector("a");
        if (event.key === "Enter" && first) {
            event.preventDefault();
            first.focus();
            first.click();
        }
    });
}
