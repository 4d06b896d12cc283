/* Every function that nvml.c does not define says what a device with no such sensor or feature
 * says. */
enum {
    NOT_SUPPORTED = 3
};

#define UNSUPPORTED(name)                                        \
    __attribute__((visibility("default"), weak)) int name(void); \
    int name(void)                                               \
    {                                                            \
        return NOT_SUPPORTED;                                    \
    }
#include "nvml_functions.inc"
