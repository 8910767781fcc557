// Draws the whole page from the address. The build joins the scripts into one, with this one last.

function show() {
    const place = currentPlace();
    const view = viewAt(place);
    const matches = matchingProcedures(place.search);
    showHeader(view, place);
    showFlame(view, place, matches);
    showFlat(view, place, matches);
    showEntry(view, place);
    showSource(view, place);
    document.body.dataset.shown = location.hash;
}

startHeader();
startSearch();
startFlame();
startFlat();
startKeys();
addEventListener("hashchange", show);
addEventListener("resize", show);
show();
