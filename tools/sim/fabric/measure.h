/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a run is judged by: a timeline while it lasts, and figures at its end. */
#ifndef SIM_MEASURE_H
#define SIM_MEASURE_H

#include "util.h"

/* At time 0, once the streams exist. */
void measure_prepare(void);
/* The figures leave out what came before. */
void measure_begin(void);
/* Judges the shares of the streams up to now, unless that is done. */
void measure_shares(void);
/* Prints a name and a value on each line. */
void measure_report(void);
/* From 0 to 1. */
double measure_progress(void);

#endif /* SIM_MEASURE_H */
