/* The page's two charts, as SVG that its style sheet colours. */
#ifndef TOOLS_INSPECT_PLOTS_H
#define TOOLS_INSPECT_PLOTS_H

#include <jansson.h>
#include <stdio.h>

/* A bar for each candidate's time, or for the model's if none was timed; or nothing. */
void plot_candidates(FILE *out, const json_t *explanation);

/* Draws nothing if the problem's arithmetic or traffic is unknown. */
void plot_roofline(FILE *out, const json_t *explanation);

#endif
