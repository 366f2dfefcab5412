/* The cgroup reader, on trees that stand for /proc and /sys. The target has pid 7. */
#include "tests/unit/support.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "daemon/target/headroom.h"

#define HOST_AVAILABLE (8 * GIB)
#define V2_MOUNT "30 20 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNTS                                                                                                      \
    "31 20 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"                                                    \
    "32 20 0:28 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"                                              \
    "33 20 0:29 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
#define V1_UNLIMITED (INT64_MAX / MIB)

static char *root;

static int set_up(void **state)
{
    (void)state;
    root = make_scratch_folder();
    write_scratch_file(root, "proc/meminfo", "MemTotal: 16777216 kB\nMemFree: 1024 kB\nMemAvailable:  8388608 kB\n");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    remove_scratch_folder(root);
    return 0;
}

static void describe(const char *mounts, const char *own_cgroups, const char *target_cgroups)
{
    write_scratch_file(root, "proc/self/mountinfo", mounts);
    write_scratch_file(root, "proc/self/cgroup", own_cgroups);
    write_scratch_file(root, "proc/7/cgroup", target_cgroups);
}

/* A negative size is written as "max". */
static void write_size(const char *folder, const char *name, const char *before, int64_t mebibytes)
{
    char path[256], text[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    snprintf(text, sizeof text, "%s%lld\n", before, (long long)mebibytes * MIB);
    write_scratch_file(root, path, mebibytes < 0 ? "max\n" : text);
}

static void cgroup_v2(const char *folder, int64_t limit, int64_t usage, int64_t inactive_file)
{
    write_size(folder, "memory.max", "", limit);
    write_size(folder, "memory.high", "", -1);
    write_size(folder, "memory.current", "", usage);
    write_size(folder, "memory.stat", "anon 1\nactive_file 999999999\ninactive_file ", inactive_file);
}

static void cgroup_v1(const char *folder, int64_t limit, int64_t usage, int64_t inactive_file)
{
    write_size(folder, "memory.limit_in_bytes", "", limit);
    write_size(folder, "memory.usage_in_bytes", "", usage);
    write_size(folder, "memory.stat", "inactive_file 1\ntotal_inactive_file ", inactive_file);
}

static void expect(int64_t free_bytes, int64_t limit_bytes, bool shared_with_self)
{
    struct headroom headroom = headroom_read(root, "7");
    assert_int_equal(headroom.free_bytes, free_bytes);
    assert_int_equal(headroom.limit_bytes, limit_bytes);
    assert_int_equal(headroom.shared_with_self, shared_with_self);
}

static void with_no_limit_it_is_the_hosts_memory(void **state)
{
    (void)state;
    expect(HOST_AVAILABLE, 0, true);
    describe(V2_MOUNT, "0::/me\n", "0::/app\n");
    cgroup_v2("sys/fs/cgroup/app", -1, 900, 0);
    expect(HOST_AVAILABLE, 0, true);
    cgroup_v2("sys/fs/cgroup/app", 20000, 900, 0);
    expect(HOST_AVAILABLE, 20000 * MIB, true);
}

static void the_tightest_limit_above_the_target_counts(void **state)
{
    (void)state;
    describe(V2_MOUNT, "0::/pod-other\n", "0::/pod/app/leaf\n");
    cgroup_v2("sys/fs/cgroup/pod/app/leaf", -1, 300, 0);
    cgroup_v2("sys/fs/cgroup/pod/app", 1000, 700, 100);
    cgroup_v2("sys/fs/cgroup/pod", 2000, 1000, 0);
    expect(400 * MIB, 1000 * MIB, false);
    cgroup_v2("sys/fs/cgroup/pod", 2000, 1950, 50);
    expect(100 * MIB, 1000 * MIB, false);
    write_size("sys/fs/cgroup/pod/app/leaf", "memory.high", "", 330);
    expect(30 * MIB, 330 * MIB, false);
    write_size("sys/fs/cgroup/pod/app/leaf", "memory.high", "", 200);
    expect(0, 200 * MIB, false);
}

static void it_knows_when_we_are_under_the_same_limit(void **state)
{
    (void)state;
    describe(V2_MOUNT, "0::/\n", "0::/\n");
    cgroup_v2("sys/fs/cgroup", 512, 400, 0);
    expect(112 * MIB, 512 * MIB, true);
    describe(V2_MOUNT, "0::/sidecar\n", "0::/app\n");
    expect(112 * MIB, 512 * MIB, true);
    cgroup_v2("sys/fs/cgroup/app", 300, 250, 0);
    expect(50 * MIB, 300 * MIB, false);
}

static void version_1_is_read_where_it_has_the_controller(void **state)
{
    (void)state;
    describe(V1_MOUNTS, "4:memory:/\n0::/\n", "5:cpu,cpuacct:/x\n4:memory:/docker/a:b\n0::/x\n");
    cgroup_v2("sys/fs/cgroup/unified/x", 1, 0, 0);
    cgroup_v1("sys/fs/cgroup/memory", V1_UNLIMITED, 5000, 0);
    cgroup_v1("sys/fs/cgroup/memory/docker/a:b", V1_UNLIMITED, 700, 0);
    expect(HOST_AVAILABLE, 0, true);
    cgroup_v1("sys/fs/cgroup/memory/docker/a:b", 1000, 700, 200);
    expect(500 * MIB, 1000 * MIB, false);
}

static void a_version_1_container_has_its_cgroup_mounted_at_the_top(void **state)
{
    (void)state;
    describe("33 20 0:29 /pod/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n", "4:memory:/pod/abc\n",
             "4:memory:/pod/abc\n");
    cgroup_v1("sys/fs/cgroup/memory", V1_UNLIMITED, 700, 0);
    write_size("sys/fs/cgroup/memory", "memory.stat", "hierarchical_memory_limit ", 800);
    expect(100 * MIB, 800 * MIB, true);
}

static void a_sidecar_reads_the_limit_inside_the_targets_root(void **state)
{
    (void)state;
    describe(V2_MOUNT, "0::/\n", "0::/../app\n");
    cgroup_v2("sys/fs/cgroup", 64, 10, 0);
    cgroup_v2("proc/7/root/sys/fs/cgroup", 1000, 700, 0);
    expect(300 * MIB, 1000 * MIB, false);
}

static void links_and_pipes_that_a_target_plants_are_not_read(void **state)
{
    (void)state;
    describe(V2_MOUNT, "0::/\n", "0::/../app\n");
    cgroup_v2("private", 64, 10, 0);
    write_scratch_file(root, "proc/7/root/sys/fs/keep", "");
    char *private = xasprintf("%s/private", root), *secret = xasprintf("%s/memory.max", private);
    char *folder = xasprintf("%s/proc/7/root/sys/fs/cgroup", root);
    char *max = xasprintf("%s/memory.max", folder), *high = xasprintf("%s/memory.high", folder);
    require(!symlink(private, folder));
    expect(HOST_AVAILABLE, 0, true);
    require(!unlink(folder) && !mkdir(folder, 0700) && !symlink(secret, max) && !mkfifo(high, 0600));
    expect(HOST_AVAILABLE, 0, true);
    free(private);
    free(secret);
    free(folder);
    free(max);
    free(high);
}

#define ON_A_TREE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_TREE(with_no_limit_it_is_the_hosts_memory),
        ON_A_TREE(the_tightest_limit_above_the_target_counts),
        ON_A_TREE(it_knows_when_we_are_under_the_same_limit),
        ON_A_TREE(version_1_is_read_where_it_has_the_controller),
        ON_A_TREE(a_version_1_container_has_its_cgroup_mounted_at_the_top),
        ON_A_TREE(a_sidecar_reads_the_limit_inside_the_targets_root),
        ON_A_TREE(links_and_pipes_that_a_target_plants_are_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
