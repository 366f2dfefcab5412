# The configuration file, and /metrics.
DAEMON_PACKAGES += inih libevent_extra
