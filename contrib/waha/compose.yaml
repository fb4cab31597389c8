# WAHA for ccr. docs/waha.md has the steps. Run it with --env-file, which supplies the variables below.
name: ccr-waha

services:
  waha:
    image: ${WAHA_IMAGE:-devlikeapro/waha:gows}
    restart: unless-stopped
    ports:
      - 127.0.0.1:3000:3000
    networks: [ccr]
    volumes:
      # The pairing, in ccr's state folder, which agents cannot see.
      - ${CCR_STATE:?see docs/waha.md}/waha:/app/.sessions
    environment:
      WAHA_API_KEY: ${WAHA_API_KEY:?see docs/waha.md}
      WHATSAPP_HOOK_HMAC_KEY: ${WAHA_HMAC_KEY:?see docs/waha.md}
      WHATSAPP_HOOK_URL: http://172.30.77.1:8000/api/v1/webhooks/waha
      WHATSAPP_HOOK_EVENTS: message.any,message.reaction,session.status
      # GOWS alone tells for certain which messages were sent through the API.
      WHATSAPP_DEFAULT_ENGINE: GOWS
      WHATSAPP_RESTART_ALL_SESSIONS: "True"
      # An online linked device silences the phone's notifications.
      WAHA_PRESENCE_AUTO_ONLINE: "False"
      WAHA_PRINT_QR: "False"
      WAHA_DASHBOARD_ENABLED: "false"
      WHATSAPP_SWAGGER_ENABLED: "false"
      WAHA_SESSION_CONFIG_IGNORE_STATUS: "true"
      WAHA_SESSION_CONFIG_IGNORE_CHANNELS: "true"
      WAHA_SESSION_CONFIG_IGNORE_BROADCAST: "true"

# A container cannot reach the host's loopback, and with host networking WAHA would listen on every interface.
# So ccr takes webhooks on the host's end of this bridge.
networks:
  ccr:
    ipam:
      config:
        - subnet: 172.30.77.0/29
          gateway: 172.30.77.1
