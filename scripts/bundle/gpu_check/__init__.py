"""The GPU bundle's script: runs the tests and the benchmarks on the host where it is unpacked."""
