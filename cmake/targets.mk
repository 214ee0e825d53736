# make arm: the library, the command and the C tests for 64-bit Arm, built on another Debian machine.
ARM_BUILD ?= build-arm

.PHONY: arm
arm:
	@tools/setup packages arm
	@tools/sysroot arm64 deps/arm.sysroot $(ARM_BUILD)/sysroot
	@test -f $(ARM_BUILD)/build.ninja || \
	    cmake -S . -B $(ARM_BUILD) -G Ninja --toolchain cmake/aarch64.cmake -DBARN_WERROR=ON
	cmake --build $(ARM_BUILD) -j $(JOBS)
