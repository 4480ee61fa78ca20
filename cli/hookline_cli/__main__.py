try:
    from hookline_cli.main import main
except KeyboardInterrupt:
    raise SystemExit("hookline: interrupted") from None

if __name__ == "__main__":
    main()
