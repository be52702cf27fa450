"""Domains that most platforms see. A platform's own usual domains are learned from its members."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The sites that phishing most often imitates.
IMITATED = _names("""
    discord.com discordapp.com steamcommunity.com steampowered.com roblox.com epicgames.com minecraft.net twitch.tv
    telegram.org whatsapp.com instagram.com facebook.com twitter.com tiktok.com youtube.com linkedin.com snapchat.com
    google.com microsoft.com apple.com icloud.com amazon.com netflix.com spotify.com dropbox.com github.com
    paypal.com revolut.com booking.com airbnb.com fedex.com onlyfans.com
    binance.com coinbase.com kraken.com metamask.io opensea.io uniswap.org ledger.com trezor.io trustwallet.com
    walletconnect.com etherscan.io pancakeswap.finance
""")

# These use one name under many countries' endings.
IN_MANY_COUNTRIES = _names("google amazon ebay yahoo paypal airbnb apple microsoft aliexpress bbc yandex")
COUNTRIES = _names("ar at au be br ca ch cn cz de dk es fi fr id ie in it jp kr mx nl no nz pl pt ru se tr tw ua uk vn")

WELL_KNOWN = IMITATED | _names("""
    discordapp.net discord.gift discordstatus.com steamstatic.com steamdb.info githubusercontent.com github.blog
    youtu.be x.com twimg.com fb.com fb.me reddit.com redd.it bsky.app threads.net mastodon.social pinterest.com
    vimeo.com soundcloud.com bandcamp.com flickr.com imgur.com tenor.com giphy.com klipy.com gyazo.com xkcd.com
    wikipedia.org wikimedia.org wiktionary.org archive.org arxiv.org doi.org nature.com nih.gov openstreetmap.org
    stackoverflow.com stackexchange.com superuser.com askubuntu.com gitlab.com bitbucket.org codeberg.org
    pastebin.com codepen.io jsfiddle.net npmjs.com pypi.org crates.io docs.rs python.org mozilla.org w3.org
    apache.org kernel.org debian.org ubuntu.com archlinux.org docker.com matrix.org ycombinator.com huggingface.co
    bbc.com bbc.co.uk cnn.com nytimes.com washingtonpost.com theguardian.com reuters.com apnews.com bloomberg.com
    wsj.com ft.com npr.org aljazeera.com dw.com theverge.com arstechnica.com wired.com techcrunch.com
    spiegel.de tagesschau.de heise.de lemonde.fr elpais.com globo.com nos.nl nhk.or.jp habr.com
    imdb.com ebay.com aliexpress.com yahoo.com yandex.ru bilibili.com zhihu.com weibo.com baidu.com naver.com
""")

SHORTENERS = _names("""
    bit.ly bitly.com tinyurl.com goo.gl goo.su is.gd v.gd ow.ly buff.ly cutt.ly rb.gy t.ly tiny.cc s.id u.to clck.ru
    shorturl.at rebrand.ly bit.do adf.ly ouo.io surl.li urlz.fr t.cn dwz.cn vk.cc linkvertise.com linktr.ee forms.gle
""")

# Anyone can put a program on these.
FILE_HOSTS = _names("mediafire.com mega.nz gofile.io sendspace.com pixeldrain.com workupload.com 4shared.com")

# The starts of links that lead into a group or a private chat.
INVITES = (
    *("discord.gg/", "discord.com/invite/", "discordapp.com/invite/", "dsc.gg/", "discord.me/", "discord.io/"),
    *("t.me/", "telegram.me/", "wa.me/", "wa.link/", "chat.whatsapp.com/", "api.whatsapp.com/"),
    *("signal.group", "signal.me", "line.me/", "lin.ee/", "open.kakao.com/", "qm.qq.com/", "jq.qq.com/"),
)
