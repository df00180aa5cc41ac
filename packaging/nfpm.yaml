name: mlirjit
arch: amd64
version: ${VERSION}
version_schema: none
section: devel
maintainer: ${MAINTAINER}
description: |-
  MLIR execution engine
  Compiles MLIR to native code, runs it with its shared libraries, and takes
  all of it down again. Includes a replacement for mlir-runner. LLVM and MLIR
  are linked in.
depends:
  - binutils
  - libc6 (>= 2.36)
  - libgcc-s1
  - libzstd1
  - zlib1g
# For build --shared, and for compiling HIP kernels.
recommends:
  - gcc
  - lld-22
# For OpenMP programs, and for MLIR's sparse tensor runtime.
suggests:
  - libomp5-19 | libomp5
  - libmlir-22
contents:
  - src: dist/tree
    dst: /usr
    type: tree
