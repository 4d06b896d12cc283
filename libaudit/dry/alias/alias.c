/* LLVM's offload runtime opens the driver as libcuda.so. This library has that soname and depends
 * on the dry run's driver, so a search of it finds that driver's functions. */
const char audit_driver_alias = 1;
