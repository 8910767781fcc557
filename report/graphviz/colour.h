/* The colours of cost in a Graphviz picture. A heat runs from 0 to 1; anything else is clamped. */
#pragma once

/* Returned by value, so that `colour_of_fill(heat).text` can be an argument. */
struct colour {
    char text[sizeof "#rrggbb"];
};

/* From white through yellow to red, all light enough to carry black text. */
struct colour colour_of_fill(double heat);

/* From grey to dark red, for arcs and outlines. */
struct colour colour_of_line(double heat);

/* The pen width that goes with a line's colour. */
double width_of_line(double heat);
