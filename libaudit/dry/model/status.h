/* How a request to the model ended.
 *
 * The model includes no CUDA header. Its statuses, flags and enumerations have the numbers that
 * CUDA's APIs share, so a front passes them on unchanged. The exceptions are the statuses from 9 to
 * 21, which the driver API reports as an invalid value. */
#ifndef AUDIT_DRY_STATUS_H
#define AUDIT_DRY_STATUS_H

typedef unsigned Status;

enum {
    STATUS_OK = 0,
    STATUS_INVALID_VALUE = 1,
    STATUS_OUT_OF_MEMORY = 2,
    STATUS_NOT_INITIALIZED = 3,
    STATUS_INVALID_LAUNCH_SHAPE = 9,
    STATUS_INVALID_PITCH = 12,
    STATUS_INVALID_ARRAY_FORMAT = 20,
    STATUS_INVALID_DIRECTION = 21,
    STATUS_INVALID_DEVICE = 101,
    STATUS_UNSUPPORTED_LIMIT = 215,
    STATUS_INVALID_HANDLE = 400,
    STATUS_ILLEGAL_STATE = 401,
    STATUS_NOT_READY = 600,
    STATUS_PEER_ALREADY_ENABLED = 704,
    STATUS_PEER_NOT_ENABLED = 705,
    STATUS_ALREADY_REGISTERED = 712,
    STATUS_NOT_REGISTERED = 713,
    STATUS_COOPERATIVE_LAUNCH_TOO_LARGE = 720,
    STATUS_NOT_SUPPORTED = 801,
    STATUS_STREAM_CAPTURE_UNSUPPORTED = 900,
    STATUS_STREAM_CAPTURE_INVALIDATED = 901,
    STATUS_STREAM_CAPTURE_MERGE = 902,
    STATUS_STREAM_CAPTURE_UNMATCHED = 903,
    STATUS_STREAM_CAPTURE_UNJOINED = 904,
    STATUS_STREAM_CAPTURE_IMPLICIT = 906,
    STATUS_EVENT_IN_STREAM_CAPTURE = 907,
    STATUS_STREAM_CAPTURE_WRONG_THREAD = 908,
    STATUS_GRAPH_UPDATE_FAILED = 910,
};

/* Stores a result for the program, which may have passed a null pointer. */
#define GIVE(pointer, value) \
    ((Status)((pointer) ? (*(pointer) = (value), STATUS_OK) : STATUS_INVALID_VALUE))

#endif
