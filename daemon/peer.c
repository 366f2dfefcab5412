#include "daemon/peer.h"

#include <grp.h>
#include <unistd.h>

#include "daemon/server.h"

static bool has_admin_group;
static gid_t admin_gid;

struct ucred peer_credentials(int fd)
{
    struct ucred peer = {.uid = (uid_t)-1, .gid = (gid_t)-1};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

static bool peer_is_in_group(int fd, gid_t gid)
{
    socklen_t size = 0;
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    gid_t *groups = xcalloc(size, 1);
    bool found = false;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
        for (size_t i = 0; i < size / sizeof *groups; i++)
            found |= groups[i] == gid;
    free(groups);
    return found;
}

struct caller peer_as_caller(int fd)
{
    struct ucred peer = peer_credentials(fd);
    return (struct caller){.uid = peer.uid,
                           .is_admin = peer.uid == 0 || peer.uid == geteuid() ||
                                       (has_admin_group && (peer.gid == admin_gid || peer_is_in_group(fd, admin_gid)))};
}

/* Once, as a look-up may wait on the network. */
static bool look_up_admin_group(struct error *error)
{
    (void)error;
    const struct group *group = server.is_private ? NULL : getgrnam(server.admin_group);
    has_admin_group = group;
    admin_gid = group ? group->gr_gid : 0;
    return true;
}

static const struct service peer_service = {.start = look_up_admin_group};
REGISTER_SERVICE(peer_service);
