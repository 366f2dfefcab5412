/* .NET 3.1 crashes, and .NET 5 deadlocks, if a session's connection is already closed when its thread starts: the
 * thread then signals an event that is created only afterwards. A keeper is a child that holds the connection open
 * until the thread runs, even if we give up or are killed. */
#pragma once

#define KEEPER_OPTION "--keeper"
#define FIRST_RUNTIME_WITHOUT_KEEPER 6

/* Returns a descriptor, or -1 with errno. Closing it leaves the connection to the keeper. */
int keeper_start(int connection);
/* For when the thread is known to have started. Closes the descriptor. */
void keeper_dismiss(int *keeper);

_Noreturn void keeper_main(void);
