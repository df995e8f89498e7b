/* A stand-in for OpenHaptics' libHD, written from its documented behaviour. It is strict where the
 * real one is: frames, an error stack, the force limit. The standin_* functions are its switches. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DEVICES = 3, STACK = 32, HISTORY = 1 << 16 };
enum { INVALID_ENUM = 0x100, INVALID_OPERATION = 0x102, BAD_HANDLE = 0x104, EXCEEDED_FORCE = 0x201,
       ALREADY_INITIATED = 0x301, COMM_ERROR = 0x302, COMM_CONFIG_ERROR = 0x303,
       TIMER_ERROR = 0x304, ILLEGAL_BEGIN = 0x400, ILLEGAL_END = 0x401, FRAME_ERROR = 0x402 };
enum { CALIBRATED = 0x5000, NEEDS_UPDATE, NEEDS_MANUAL_INPUT };
enum { ENCODER_RESET = 1, AUTO = 2, INKWELL = 4 };

typedef struct { unsigned code; int internal; unsigned handle; } ErrorInfo;

/* Mirrored by tests/support/openhaptics.py. */
typedef struct {
    double transform[16], velocity[3], angular_velocity[3], joints[3], gimbal[3];
    double drift;    /* mm added to the position along z in every frame */
    double motors[3], largest_force;
    int buttons, calibration, style, unplugged, next_error;
    int open, powered, in_frame, frames, opened;
} Device;

Device standin_devices[DEVICES];
double standin_history[HISTORY][2]; /* of device 0: each frame's position and force along z */
char standin_log[4096];             /* one letter for each call that shapes the life cycle */
volatile int standin_stalled, standin_misuse, standin_no_timer, standin_period_ns;

char standin_model[32];

static const char *NAMES[DEVICES] = {"Default PHANToM", "Left", "Right"};
static const double MAX_FORCE = 3.0;
static double asked[DEVICES][3];
static ErrorInfo errors[STACK];
static int error_count;
static unsigned current;
static unsigned (*_Atomic callback)(void *);
static void *callback_data;
static pthread_t thread;
static atomic_int running;

static void note(char event) {
    size_t used = strlen(standin_log);
    if (used + 1 < sizeof standin_log) standin_log[used] = event;
}

static void fail(unsigned code) {
    if (code >> 8 == 1 || code >> 8 == 4) standin_misuse = code;
    if (error_count < STACK) errors[error_count++] = (ErrorInfo){code, 0, current};
}

static Device *device(void) { return &standin_devices[current]; }

__attribute__((constructor)) void standin_reset(void) {
    const char *calibration = getenv("STANDIN_CALIBRATION");
    memset(standin_log, 0, sizeof standin_log);
    standin_stalled = standin_misuse = standin_no_timer = error_count = 0;
    standin_period_ns = 1000000;
    strcpy(standin_model, "Touch stand-in");
    for (int i = 0; i < DEVICES; i++) {
        standin_devices[i] = (Device){.style = INKWELL | ENCODER_RESET};
        standin_devices[i].calibration = calibration ? strtol(calibration, 0, 0) : CALIBRATED;
        for (int d = 0; d < 4; d++) standin_devices[i].transform[5 * d] = 1;
    }
}

ErrorInfo hdGetError(void) { return error_count ? errors[--error_count] : (ErrorInfo){0}; }

unsigned hdInitDevice(const char *name) {
    unsigned problem = COMM_CONFIG_ERROR;
    for (unsigned i = 0; i < DEVICES; i++) {
        Device *d = &standin_devices[i];
        if (strcmp(name ? name : NAMES[0], NAMES[i])) continue;
        problem = running ? INVALID_OPERATION : d->open ? ALREADY_INITIATED : 0;
        if (d->unplugged) problem = COMM_ERROR;
        if (problem) break;
        note('I');
        d->open = 1, d->opened++;
        return current = i;
    }
    fail(problem);
    return 0xFFFFFFFF;
}

void hdMakeCurrentDevice(unsigned handle) {
    if (handle >= DEVICES || !standin_devices[handle].open) fail(BAD_HANDLE);
    else current = handle;
}

void hdDisableDevice(unsigned handle) {
    hdMakeCurrentDevice(handle);
    if (running) fail(INVALID_OPERATION);
    note('D');
    device()->open = device()->powered = 0;
}

void hdEnable(unsigned what) {
    if (what == 0x4000) device()->powered = 1;
    else fail(INVALID_ENUM);
}

void hdDisable(unsigned what) {
    if (what == 0x4000) device()->powered = 0;
    else fail(INVALID_ENUM);
}

void hdBeginFrame(unsigned handle) {
    hdMakeCurrentDevice(handle);
    Device *d = device();
    if (d->in_frame) fail(ILLEGAL_BEGIN);
    d->in_frame = 1;
    d->transform[14] += d->drift;
    if (d->unplugged) fail(COMM_ERROR);
    if (d->next_error) fail(d->next_error), d->next_error = d->powered = 0;
}

void hdEndFrame(unsigned handle) {
    hdMakeCurrentDevice(handle);
    Device *d = device();
    double *f = asked[current], size = sqrt(f[0] * f[0] + f[1] * f[1] + f[2] * f[2]);
    if (!d->in_frame) fail(ILLEGAL_END);
    if (!(size <= d->largest_force)) d->largest_force = size;
    if (!(size <= MAX_FORCE + 1e-9)) fail(EXCEEDED_FORCE), d->powered = 0;
    for (int axis = 0; axis < 3; axis++) d->motors[axis] = d->powered ? f[axis] : 0;
    if (current == 0) {
        standin_history[d->frames % HISTORY][0] = d->transform[14];
        standin_history[d->frames % HISTORY][1] = d->motors[2];
    }
    d->in_frame = 0, d->frames++;
}

void hdGetDoublev(unsigned name, double *out) {
    static const double workspace[6] = {-80, -60, -35, 80, 60, 35};
    Device *d = device();
    if (name < 0x2500 && !d->in_frame) fail(FRAME_ERROR);
    switch (name) {
    case 0x2051: memcpy(out, d->velocity, sizeof d->velocity); break;
    case 0x2052: memcpy(out, d->transform, sizeof d->transform); break;
    case 0x2053: memcpy(out, d->angular_velocity, sizeof d->angular_velocity); break;
    case 0x2100: memcpy(out, d->joints, sizeof d->joints); break;
    case 0x2150: memcpy(out, d->gimbal, sizeof d->gimbal); break;
    case 0x2551: memcpy(out, workspace, sizeof workspace); break;
    case 0x2602: *out = 0.5; break;   /* N/mm */
    case 0x2603: *out = MAX_FORCE; break;
    case 0x2604: *out = 0.9; break;
    case 0x2609: *out = 0.003; break; /* N s/mm */
    default: fail(INVALID_ENUM);
    }
}

void hdGetIntegerv(unsigned name, int *out) {
    if (name == 0x2000) *out = device()->buttons;
    else if (name == 0x2555) *out = device()->style;
    else fail(INVALID_ENUM);
}

const char *hdGetString(unsigned name) { return name == 0x2501 ? standin_model : "none"; }

void hdSetDoublev(unsigned name, const double *in) {
    if (name != 0x2700) fail(INVALID_ENUM);
    else if (!device()->in_frame) fail(FRAME_ERROR);
    else memcpy(asked[current], in, sizeof asked[0]);
}

unsigned hdCheckCalibration(void) { return device()->calibration; }

void hdUpdateCalibration(unsigned style) {
    Device *d = device();
    if (!(style & d->style)) fail(INVALID_ENUM);
    else if (style == ENCODER_RESET || d->calibration == NEEDS_UPDATE) d->calibration = CALIBRATED;
    /* As a Touch X is reported to, although the update worked. */
    if (style == AUTO && error_count < STACK)
        errors[error_count++] = (ErrorInfo){INVALID_OPERATION, 0, current};
}

unsigned long hdScheduleAsynchronous(unsigned (*function)(void *), void *data, unsigned short rank) {
    (void)rank;
    note('A');
    callback_data = data, callback = function;
    return 0x100000007ul; /* wider than an int, as an address is */
}

void hdUnschedule(unsigned long handle) {
    note('U');
    if (handle == 0x100000007ul) callback = NULL;
    else fail(BAD_HANDLE);
}

static void *serve(void *unused) {
    struct timespec due, now;
    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){50});
    clock_gettime(CLOCK_MONOTONIC, &due);
    while (running) {
        if ((due.tv_nsec += standin_period_ns) >= 1000000000)
            due.tv_nsec -= 1000000000, due.tv_sec++;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        clock_gettime(CLOCK_MONOTONIC, &now);
        if (now.tv_sec > due.tv_sec + 1) due = now;
        if (callback && !standin_stalled && !callback(callback_data)) callback = NULL;
    }
    return unused;
}

void hdStartScheduler(void) {
    note('S');
    if (standin_no_timer) fail(TIMER_ERROR);
    else if (atomic_exchange(&running, 1)) fail(INVALID_OPERATION);
    else pthread_create(&thread, NULL, serve, NULL);
}

void hdStopScheduler(void) {
    if (atomic_exchange(&running, 0)) pthread_join(thread, NULL);
    int pushing = 0;
    for (int i = 0; i < DEVICES; i++)
        for (int axis = 0; axis < 3; axis++) pushing |= standin_devices[i].motors[axis] != 0;
    note(pushing ? '!' : 'T');
}
