/* The tests that `audit run --pytest` saw run. */
#ifndef AUDIT_IMPORT_TESTS_H
#define AUDIT_IMPORT_TESTS_H

#include "store/store.h"

void store_tests(Store *store, const char *spool);

#endif
