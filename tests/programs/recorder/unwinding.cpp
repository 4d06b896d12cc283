// Loaded by a program that is not C++ itself, where a tool's unwinder could take libgcc's place.
#include "scenario.h"

#include <pthread.h>
#include <stdexcept>

namespace
{

struct Announcer {
    const char *when;
    ~Announcer()
    {
        UPLOAD(100);
        printf("destroyed by %s\n", when);
    }
};

void *exit_thread(void *)
{
    const Announcer announcer = {"pthread_exit"};
    pthread_exit(nullptr);
}

} // namespace

extern "C" void plugin_upload()
{
    try {
        const Announcer announcer = {"throw"};
        throw std::runtime_error("caught");
    } catch (const std::exception &error) {
        puts(error.what());
    }
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, exit_thread, nullptr) == 0);
    pthread_join(thread, nullptr);
}
