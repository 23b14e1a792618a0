#!/bin/bash
# Slurm's MailProg, with the report of `sextant job` in the mail at a job's end. See site.md.
# It opens with the job's verdict, and uses the recording in the site's store if there is one.
# Slurm calls it as SlurmUser, with: -s SUBJECT RECIPIENT
set -o pipefail
export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
subject=$2 recipient=$3

case $subject in
    "Slurm Array Summary"*) job=$SLURM_ARRAY_JOB_ID ;;
    "Slurm Array Task"*) job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID ;;
    *) job=$SLURM_JOB_ID ;;
esac

report() {
    # The database hears of the end a moment later.
    for _ in $(seq 20); do
        timeout 5 sacct -nP -j "$job" -o State | grep -qE 'PENDING|RUNNING' || break
        sleep 1
    done
    cd / || return
    # The job's owner chose its output file, so only their own rights may read it.
    if [ "$(id -u)" = 0 ]; then
        home=$(getent passwd "$SLURM_JOB_UID" | cut -d: -f6)
        setpriv --reuid "$SLURM_JOB_UID" --regid "$SLURM_JOB_GID" --init-groups \
            env -i PATH="$PATH" HOME="$home" ${SLURM_CONF:+SLURM_CONF="$SLURM_CONF"} \
            timeout 60 sextant job "$job"
    else
        timeout 60 sextant job "$job" --no-log
    fi
}

case $SLURM_JOB_MAIL_TYPE in
    Ended | Failed | "Reached time limit") report ;;
esac |
    # Some mailers obey a line that starts with a tilde.
    sed 's/^~/ ~/' | mail -s "$subject" -- "$recipient"
