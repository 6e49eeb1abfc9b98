/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the parts of "doctor" share. */
#ifndef DOCTOR_H
#define DOCTOR_H

#include "metaroce.h"

#define FIRST_SOURCE_PORT 49152

enum verdict { OK, WARNING, PROBLEM };

struct exam {
	json_object *findings;
	const char *device;	/* or NULL */
	bool failed;
};

/* doctor.c */
void report(struct exam *exam, enum verdict verdict, const char *subject, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* doctor-framing.c */
unsigned int full_mtu_of(json_object *device);
bool check_framing(struct exam *exam, json_object *device);
bool check_framing_reaches(struct exam *exam, const struct echo *echo);

/* doctor-peer.c. @mtu is that of verbs. */
void check_peer(struct exam *exam, struct echo *echo, uint32_t mtu);
void check_conntrack(struct exam *exam, json_object *device);

/* doctor-routes.c. @ends may be NULL. */
void check_subnets(struct exam *exam, json_object *device);
void check_rdma_cm(struct exam *exam, json_object *device, const struct mrn_route *ends);

#endif /* DOCTOR_H */
