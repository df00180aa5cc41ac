//go:build static

// Two of MLIR's passes set up every back end that LLVM has. Linking those that we never use would add to each start.
#define ABSENT(name)                                                                                                   \
  void LLVMInitialize##name##Target(void) {}                                                                           \
  void LLVMInitialize##name##TargetInfo(void) {}                                                                       \
  void LLVMInitialize##name##TargetMC(void) {}                                                                         \
  void LLVMInitialize##name##AsmPrinter(void) {}

ABSENT(AArch64)
ABSENT(ARM)
ABSENT(AVR)
ABSENT(BPF)
ABSENT(Hexagon)
ABSENT(Lanai)
ABSENT(LoongArch)
ABSENT(Mips)
ABSENT(MSP430)
ABSENT(PowerPC)
ABSENT(RISCV)
ABSENT(Sparc)
ABSENT(SPIRV)
ABSENT(SystemZ)
ABSENT(VE)
ABSENT(WebAssembly)
ABSENT(XCore)
ABSENT(M68k)
ABSENT(Xtensa)
