#include "daemon/privileges.h"

#include <pwd.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "base/memory.h"

bool become_user(const char *name, struct error *error)
{
    const struct passwd *user = getpwnam(name);
    if (!user)
        return fail(error, "cannot become the user %s: there is no such user", name);
    cap_t kept = must(cap_from_text("cap_sys_ptrace,cap_dac_override=ep"));
    bool became = cap_setgroups(user->pw_gid, 0, NULL) == 0 && cap_setuid(user->pw_uid) == 0 &&
                  cap_set_proc(kept) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
    if (!became)
        error_set(error, OUTCOME_FAILED, "cannot become the user %s: %m; start gcdumpd as root", name);
    cap_free(kept);
    return became;
}
