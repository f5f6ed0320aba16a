#!/bin/sh
# Write random passwords to .env and certificates to tls/, here or in the given folder.
# Files that exist are kept: delete one to have it made anew.
set -eu
here=$(dirname "$0")
folder=${1:-$here}
umask 077
mkdir -p "$folder/tls"

if [ ! -e "$folder/.env" ]; then
    settings=$(while read -r line; do
        case $line in
            [A-Z]*=) secret=$(openssl rand -hex 24) && echo "$line$secret" || exit 1 ;;
            *) echo "$line" ;;
        esac
    done <"$here/.env.example")
    echo "$settings" >"$folder/.env"
    echo "Wrote $folder/.env"
fi

# Each file is a key with a certificate that is its own authority: only its holders are trusted.
for name in dask seaweedfs; do
    file=$folder/tls/$name.pem
    [ ! -e "$file" ] || continue
    openssl ecparam -name prime256v1 -genkey -noout -out "$file.part"
    certificate=$(openssl req -x509 -key "$file.part" -subj "/CN=$name" -days 3650 \
        -addext keyUsage=critical,digitalSignature,keyCertSign)
    echo "$certificate" >>"$file.part"
    # A container's user has to read it. The folder keeps out the host's other users.
    chmod 644 "$file.part"
    mv "$file.part" "$file"
    echo "Wrote $file"
done
