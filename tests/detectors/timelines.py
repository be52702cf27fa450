"""Six members of one cycling club's chat, 25 posts each. Model-written for this test, and never trained on."""


def posts(text):
    return [" ".join(post.split()) for post in text.split("|")]


WRITERS = {
    "dee": posts("""
        anyone out sunday? thinking the reservoir loop | chain snapped again lmao | ok so the cafe is shut til
        march, rip | i can do 9 but not earlier, sorry | ngl that hill nearly killed me | has anyone got a spare
        inner tube i could nick | ya the left turn after the farm | lmao no i walked it | so the shop wants 80
        quid for that, rip | im bringing flapjack btw | ngl i forgot we had a meeting | ya go for it | ok so who
        has the route, i lost it | cant feel my toes lmao | i can lead if nobody else wants to | is it meant to
        rain? i dont own mudguards | ya same, mine squeaks too | sorry im running late, go without me | ok so
        new tyres are actually amazing | did anyone pick up a green bottle btw | ngl id rather do the flat one |
        i think its 40k? dont quote me | ya that pub does chips | rip my legs, see you all next week | so i
        might have bought another bike lmao
    """),
    "martin": posts("""
        Good morning, all. The forecast for Saturday looks reasonable. | I have updated the calendar; please
        check your dates. | Thank you, Priya. That is most helpful. | The lane past the quarry is closed, so we
        shall need a diversion. | Subscriptions are due at the end of the month. | I would suggest 28 mm tyres,
        given the surface. | Apologies, I shall be away that weekend. | Well done to everyone who finished; it
        was not an easy day. | Please remember that lights are required after dusk. | I believe the hall is
        booked from seven. | That seems sensible to me. | Has anyone heard from the council about the cycle
        path? | The minutes are now available, should anyone want them. | I rode it in 1998, and it was no
        flatter then. | A reminder: we leave at nine, not ten past. | Thank you for organising this, Dee. | My
        own preference would be the northern route. | I am afraid the jerseys have been delayed again. | There
        is a pump in the shed, which members may borrow. | Quite right; safety must come first. | We had
        fourteen riders today, which is a record for January. | I shall telephone the cafe and warn them. |
        Please do not leave bicycles against the window. | It is rather steep, but mercifully short. | Good
        evening. Are there any further nominations?
    """),
    "priya": posts("""
        Omg YES count me in!! 😍 | That view was sooo worth it!!! | Happy birthday Martin!! 🎉🎉 | Can we pleeease
        stop for cake this time?? | You guys are the BEST ❤️ | Just did my first 100k!!! Sooo tired 😭 | Ooh I
        love that colour!! | Wait are we meeting at the bridge?? | Aww thank you lovely!! ❤️ | Nooo I have to
        work that day 😭 | Photos are up!! Everyone looks amazing 😍 | Ooh can I bring my sister?? | SO proud of
        you guys!!! | Omg the wind today, I nearly cried 😂 | Yesss the sun is out!! | Has anyone tried those
        padded gloves?? Worth it?? | Aww get well soon!! We miss you ❤️ | I fell off at the lights AGAIN 😂😂 |
        Ooh a night ride sounds sooo fun!! | Thank youuu for waiting for me!! | Wait what time is the dinner?? |
        New shoes arrived!!! They are SO pink 😍 | Nooo not the gravel bit 😭 | Yesss see you all there!! | Omg
        those lambs were the cutest!!
    """),
    "tom": posts("""
        FTP test done - 262W (up 8) | Route: 64km / 820m - GPX to follow | Check the B-screw first - usually
        that | 11-34 cassette fits (needs the long cage) | Avg 27.4km/h - headwind on the return leg | Tubeless
        at 55psi - no issues so far | Can't do Sat (intervals) - Sun OK | Chain wear at 0.5% - replace now |
        Segment PB by 12s (tailwind, tbf) | Torque is 5Nm max - carbon post | Wind: SW 25km/h - go out west
        first | Pads last approx 2000km (resin) | Firmware 4.2 fixes the dropouts - update it | Zone 2 only this
        week - recovering | Sold - thanks all (will post Mon) | Gradient peaks at 17% (second hairpin) | Wax >
        oil - less mess, approx 3W saved | ETA 09:10 - puncture (rear) | 170mm cranks here - no knee pain since
        | Bearings are 6802 - cheap online | Total for Jan: 910km / 9400m | Rotor is bent (approx 1mm) - can be
        trued | 60g carbs/hr - works for me | Sunset 16:42 - bring lights | Weighed it: 8.1kg (incl. pedals)
    """),
    "olga": posts("""
        Hello , i am new in this city and search for group to ride | Thank you , it was very nice trip )) | How
        much kilometers is this route ? | I have only old bicycle , it is problem ? | In my country we ride also
        in snow )) | Sorry , i did not understood where is meeting | Tomorrow i can not , i have shift in
        hospital | Who knows good master for repair wheel ? | It was difficult but i am happy )) | I will take
        with me tea in thermos | This hill is not so big like you said )) | Please wait me near bridge , i am
        coming | What means this word , audax ? | My husband also wants to join , it is possible ? | I buyed new
        helmet , now i am serious sportsman )) | Weather is terrible , i stay in home | Thank you for advices ,
        i will try | Where i can pay for membership ? | Very beautiful photos , who made them ? | I think we was
        there already in autumn | For me is better on morning | My knee is hurting little bit , i go slow | Yes
        , i agree with Martin | Cake in this cafe is very tasty )) | I lost my glove , maybe somebody saw ?
    """),
    "baz": posts("""
        well... that was a wet one | back in my day we just used newspaper up the jersey... | aye... ill be
        there if the knees allow | dunno about all this electronic gear... cables never needed charging | steel
        is real lads... | nowt wrong with a bit of rain | aye the old road was better... less traffic | took the
        tourer out... still goes lovely | wife says no more bikes... we shall see | them potholes on mill lane
        are shocking... | might pop along for the brew... not the ride mind | good lad tom... | fifty year ive
        been riding that hill... never gets easier | got a box of old freewheels if anyone wants em... | aye go
        on then... put me down | cant be doing with them clip in pedals... | grand day out that... cheers all |
        three quid for a tea... daylight robbery | mind the cattle grid lads... its slippy | dunno... ask martin
        hell know | had one of them in 82... got nicked | ill bring me spanners... | bit parky this morning... |
        aye well... theres always next week | nowt beats a bacon butty at the top...
    """),
}
