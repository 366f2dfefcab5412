/* One command to a runtime, and its reply. */
#pragma once

#include "daemon/target/target.h"

struct exchange;

struct exchange_reply {
    const struct error *error; /* NULL after a success */
    uint32_t refusal;          /* the runtime's HRESULT, if it refused */
    struct cursor payload;
    int connection; /* closed afterwards, unless the handler takes it and leaves -1 */
};

/* Called once, never from inside exchange_start. The exchange is gone afterwards. */
typedef void exchange_handler(void *context, struct exchange_reply *reply);

/* Empties `command`. A deadline of 0 waits as long as the runtime takes, as a reply may follow a whole heap walk. */
struct exchange *exchange_start(struct target *target, struct buffer *command, double deadline_ms,
                                exchange_handler *replied, void *context);
/* Call it at once. Before the command is sent, `keeper` is set to a keeper of the connection (keeper.h). */
void exchange_use_keeper(struct exchange *exchange, int *keeper);
/* Accepts NULL. */
void exchange_cancel(struct exchange *exchange);
