/* launches COMMAND...: runs a command as its child, with its own environment. */
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int status = 0;

    if (argc > 1 && fork() == 0) {
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    wait(&status);
    return status != 0;
}
