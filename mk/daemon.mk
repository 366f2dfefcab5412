# The libraries of unattended running. `make SYSTEMD=no` leaves out readiness, the watchdog and socket activation.
SYSTEMD ?= yes
DAEMON_PACKAGES += inih libevent_extra
ifeq ($(SYSTEMD),no)
PROJECT_FLAGS += -DWITHOUT_SYSTEMD
else
DAEMON_PACKAGES += libsystemd
endif
