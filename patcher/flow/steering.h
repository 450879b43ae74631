/* What steers a whole function: the values that reach its addresses, branches, divisions and
 * calls. A loop that is replaced must leave those right. */
#ifndef PATCHER_FLOW_STEERING_H
#define PATCHER_FLOW_STEERING_H

#include "patcher/flow/values.h"

typedef struct UbSteering UbSteering;

const UbSteering *ub_steering(UbValues *values);
void ub_steering_free(UbSteering *steering);

/* Whether the value steers an instruction outside the loop. */
bool ub_steers_outside(const UbSteering *steering, int value, const UbLoop *loop);

/* A steering load, outside the loop and after it, from the object that the store writes; or
 * UB_NONE. Objects are told apart by where their addresses come from, so two pointers that the
 * function is given count as two objects. */
int ub_steering_reader(const UbSteering *steering, int store, const UbLoop *loop);

/* Whether control may reach the instruction after it has left the loop. */
bool ub_may_follow(const UbFunction *function, const UbLoop *loop, int instruction);

/* Numbers that stand for the objects into which the instruction's address may point. */
void ub_find_origins(const UbValues *values, int instruction, UbIndices *origins);

#endif
