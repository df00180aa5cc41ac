#define _GNU_SOURCE
#include "fault.h"

#include <ucontext.h>

uintptr_t mlirjit_fault_pc(const void *context) { return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]; }

uintptr_t mlirjit_fault_sp(const void *context) { return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_RSP]; }

void mlirjit_fault_undo_call(void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  registers[REG_RIP] = *(greg_t *)registers[REG_RSP] - 1;
  registers[REG_RSP] += sizeof(greg_t);
}
